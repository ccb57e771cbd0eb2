package qupath.ext.cervipath.core.results;

import java.awt.image.BufferedImage;
import java.util.List;
import java.util.Objects;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Fingerprint;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.Copies;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.review.Log;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.ImageServerMetadata;
import qupath.lib.projects.ProjectImageEntry;

/**
 * A slide's {@code scan.json}. Each part may be null.
 *
 * @param sample the fingerprint of the image that was graded, or else first reviewed
 * @param now that of the present image, if it is another
 * @param image the size that it was graded at
 */
public record Scan(String sample, String now, Result.Image image) {
    private static final double SAME_PIXEL_WITHIN = 0.001;
    private static final String RESCALED = "at another pixel size";

    public static Scan in(SlideFolder folder) {
        return folder.has(SlideFolder.SCAN)
                ? Json.read(folder.path().resolve(SlideFolder.SCAN), Scan.class)
                : new Scan(null, null, folder.soundResult().map(Result::image).orElse(null));
    }

    /** The entry's, which is written first if it has none: a review must say which image it is of. */
    public static Scan noted(ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        if (!folder.has(SlideFolder.SCAN)) {
            new Scan(sampleOf(entry), null, in(folder).image).write(folder);
        }
        return in(folder);
    }

    /** Notes whether the files and the pixel size are still those graded. */
    public static void check(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        Copies.complete(images, entry);
        var folder = SlideFolder.of(entry);
        var stale = Text.of("error.result.stale");
        var found = present(images, entry);
        boolean isSaid = stale.equals(SlideStatus.of(entry).error());
        if (!found.equals(in(folder)) || isSaid != (found.isStale() && folder.has(SlideFolder.RESULT))) {
            images.change(() -> {
                // A grading may have ended meanwhile.
                var scan = present(images, entry);
                if (RESCALED.equals(scan.now)) {
                    new Log(folder).noteRescaling();
                }
                scan.write(folder);
                SlideStatus.setError(entry, scan.isStale() && folder.has(SlideFolder.RESULT) ? stale : null);
            });
            States.settle(images, List.of(entry), Progress.NONE);
        }
    }

    /** Before a new result is stored. An earlier one of other files, or a grade by another method, is kept. */
    static void renew(ProjectImageEntry<BufferedImage> entry, Result result) {
        var folder = SlideFolder.of(entry);
        var earlier = in(folder);
        var log = new Log(folder);
        var sample = sampleOf(entry);
        boolean isOther = earlier.isOfOtherFilesThan(sample);
        if (isOther && log.exists()) {
            // That ties a review of an earlier format to the earlier image.
            int events = log.events().size();
            log.replace(Log.merge(List.of(log.stored()), Progress.NONE), events);
        } else if (earlier.image != null && !isSame(earlier.image, result.image())) {
            log.noteRescaling();
        }
        if (isOther && folder.has(SlideFolder.RESULT) || folder.hasGradeByOtherMethod(result)) {
            folder.keepAsReplaced();
        }
        // An interrupted run must not leave the old result under the new fingerprint.
        Disk.delete(folder.path().resolve(SlideFolder.RESULT));
        new Scan(sample == null ? earlier.sample : sample, null, result.image()).write(folder);
    }

    /** Of the entry's files as they are now. Null if they cannot be read. */
    public static String sampleOf(ProjectImageEntry<BufferedImage> entry) {
        return Fingerprint.of(Receipt.filesOf(entry));
    }

    public boolean isStale() {
        return now != null;
    }

    /** What an event is said of. */
    public String fingerprint() {
        return now != null ? now : Objects.requireNonNullElse(sample, "");
    }

    /** False only if both fingerprints are known, and differ. */
    public boolean couldBeOf(String other) {
        return sample == null || sample.isEmpty() || other == null || other.isEmpty() || other.equals(sample) || other.equals(now);
    }

    boolean isOfOtherFilesThan(String present) {
        return sample != null && present != null && !present.equals(sample);
    }

    public boolean hasOtherFiles() {
        return now != null && !now.equals(RESCALED);
    }

    private static Scan present(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        var scan = in(SlideFolder.of(entry));
        var files = scan.sample == null ? null : sampleOf(entry);
        if (files == null && scan.hasOtherFiles()) {
            return scan;
        }
        if (files != null && !files.equals(scan.sample)) {
            return new Scan(scan.sample, files, scan.image);
        }
        var metadata = images.shown(entry).map(ImageData::getServerMetadata).or(() -> entry.getServerBuilder().getMetadata());
        return new Scan(scan.sample, metadata.filter(scan::hasOtherSize).isPresent() ? RESCALED : null, scan.image);
    }

    private void write(SlideFolder folder) {
        Disk.write(folder.path().resolve(SlideFolder.SCAN), Json.write(this));
    }

    private boolean hasOtherSize(ImageServerMetadata other) {
        var size = new Result.Image(other.getWidth(), other.getHeight(), other.getPixelWidthMicrons(), other.getPixelHeightMicrons(), null);
        return image != null && other.pixelSizeCalibrated() && !isSame(image, size);
    }

    private static boolean isSame(Result.Image one, Result.Image other) {
        return one.width() == other.width()
                && one.height() == other.height()
                && Math.abs(one.pixelWidthUm() / other.pixelWidthUm() - 1) <= SAME_PIXEL_WITHIN
                && Math.abs(one.pixelHeightUm() / other.pixelHeightUm() - 1) <= SAME_PIXEL_WITHIN;
    }
}
