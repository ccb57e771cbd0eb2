package qupath.ext.cervipath.core.results;

import java.awt.image.BufferedImage;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.core.review.Log;
import qupath.lib.common.GeneralTools;
import qupath.lib.projects.ProjectImageEntry;

/** Which file the command line made a slide's folder from. The entry is null unless the path is a project's. */
public record Receipt(String path, Integer entry, String sample, String outdatedReview) {

    private static final int COMPARED_BYTES = 1 << 20;

    /** Empty for a folder from QuPath, and for one made from a project, whose entries have their own names. */
    public static Optional<Receipt> in(SlideFolder folder) {
        return Optional.of(folder)
                .filter(each -> each.has(SlideFolder.RECEIPT))
                .map(Receipt::read)
                .filter(receipt -> receipt.path != null && receipt.entry == null);
    }

    /** Which image a results folder is of, by its own scan or else by its receipt. Its sample is null if neither says. */
    public static Scan scanOf(SlideFolder folder) {
        var scan = Scan.in(folder);
        return scan.sample() == null && folder.has(SlideFolder.RECEIPT) ? new Scan(read(folder).sample, null, scan.image()) : scan;
    }

    /** The review in a results folder. It is taken to be of the given image if the folder names none. */
    public static Log.Stored logOf(SlideFolder folder, String sample) {
        var review = new Log(folder).document();
        if (folder.has(SlideFolder.RECEIPT) && read(folder).outdatedReview != null && review.has("decisions")) {
            review.addProperty("rescanned", true);
        }
        var scan = scanOf(folder);
        return new Log.Stored(review, scan.sample() == null ? new Scan(sample, null, null) : scan);
    }

    private static Receipt read(SlideFolder folder) {
        return Json.read(folder.path().resolve(SlideFolder.RECEIPT), Receipt.class);
    }

    /** An image's files as a receipt names them, with links followed. */
    public static List<File> filesOf(ProjectImageEntry<BufferedImage> image) {
        return image.getServerBuilder().getURIs().stream()
                .map(GeneralTools::toPath)
                .filter(Objects::nonNull)
                .map(Receipt::real)
                .toList();
    }

    public File file() {
        return new File(path);
    }

    /** The image's file has this one's name, and is neither it nor a copy of it: perhaps another patient's. */
    public boolean isOfNamesake(ProjectImageEntry<BufferedImage> image) {
        return filesOf(image).stream()
                .anyMatch(other -> other.getName().equals(file().getName()) && differs(file(), other));
    }

    /** False if either is gone, since results are often moved to another machine. */
    private static boolean differs(File first, File second) {
        try (var one = new FileInputStream(first);
                var other = new FileInputStream(second)) {
            return first.length() != second.length()
                    || !Arrays.equals(one.readNBytes(COMPARED_BYTES), other.readNBytes(COMPARED_BYTES));
        } catch (IOException gone) {
            return false;
        }
    }

    private static File real(Path path) {
        try {
            return path.toRealPath().toFile();
        } catch (IOException gone) {
            return path.toFile();
        }
    }
}
