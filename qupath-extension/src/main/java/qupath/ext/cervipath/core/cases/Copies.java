package qupath.ext.cervipath.core.cases;

import java.awt.image.BufferedImage;
import java.io.File;
import java.util.List;
import java.util.Optional;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.projects.ProjectImageEntry;

/** Images that were duplicated, or added from another project. QuPath copies their metadata, but not their folders. */
public final class Copies {
    private static final String FOLDER = "Cervipath folder";

    private Copies() {}

    /** Fetches a copy's result and review from the original. If that is gone, the copy claims neither, and says so. */
    public static void complete(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        if (SlideFolder.of(entry).isUsed()) {
            if (!placeOf(entry).equals(entry.getMetadata().get(FOLDER))) {
                images.changeQuietly(() -> note(entry));
            }
        } else if (isBare(entry)) {
            images.change(() -> {
                if (isBare(entry)) {
                    fetch(entry);
                }
            });
        }
    }

    /** So that a copy can find it. */
    static void note(ProjectImageEntry<BufferedImage> entry) {
        SlideStatus.set(entry, FOLDER, placeOf(entry));
    }

    private static String placeOf(ProjectImageEntry<BufferedImage> entry) {
        return SlideFolder.of(entry).path().toAbsolutePath().toString();
    }

    private static boolean isBare(ProjectImageEntry<BufferedImage> entry) {
        var status = SlideStatus.of(entry);
        return (status.automatic() != null || status.isMeasuredOnly() || status.isBegun()) && !SlideFolder.of(entry).isUsed();
    }

    private static void fetch(ProjectImageEntry<BufferedImage> entry) {
        var original = Optional.ofNullable(entry.getMetadata().get(FOLDER))
                .map(File::new)
                .filter(File::isDirectory)
                .map(folder -> new SlideFolder(folder.toPath()))
                .filter(folder -> folder.isUsed() && Scan.in(folder).couldBeOf(Scan.sampleOf(entry)));
        if (original.isPresent()) {
            SlideFolder.of(entry).write(original.get().files());
            SlideStatus.set(entry, States.BASIS, null);
            note(entry);
        } else {
            boolean wasReviewed = SlideStatus.of(entry).isBegun();
            List.copyOf(entry.getMetadata().keySet()).stream()
                    .filter(key -> key.startsWith(SlideStatus.PREFIX) && !key.equals(Cases.CASE))
                    .forEach(key -> SlideStatus.set(entry, key, null));
            SlideStatus.set(entry, SlideStatus.LOST, wasReviewed ? "true" : null);
        }
    }
}
