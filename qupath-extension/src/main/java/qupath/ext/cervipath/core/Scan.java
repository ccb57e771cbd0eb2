package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.ImageServerMetadata;
import qupath.lib.projects.ProjectImageEntry;

/** What an image was when it was graded. The sample of its files is null if they could not be read. */
public record Scan(String sample, Result.Image image) {

    private static final String FILE = "scan.json";
    private static final int SAMPLES = 8;
    private static final int SAMPLE_BYTES = 4096;
    private static final double SAME_PIXEL_WITHIN = 0.001;

    /** Marks the result and its review as stale if the files or the pixel size are no longer those graded. */
    public static void check(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        var stale = Text.of("error.result.stale");
        if (isStale(images, entry) != stale.equals(SlideStatus.of(entry).error())) {
            images.change(() -> {
                // A grading may have ended meanwhile.
                boolean isStale = isStale(images, entry);
                if (isStale) {
                    outdateReview(SlideFolder.of(entry));
                }
                SlideStatus.setError(entry, isStale ? stale : null);
                SlideStatus.publish(images.project(), entry);
            });
        }
    }

    private static boolean isStale(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        var metadata = images.shown(entry)
                .map(ImageData::getServerMetadata)
                .or(() -> entry.getServerBuilder().getMetadata());
        return stored(SlideFolder.of(entry))
                .filter(scan -> scan.isOfOtherFiles(entry)
                        || metadata.filter(scan::hasOtherSize).isPresent())
                .isPresent();
    }

    /** Before a new result is stored. An earlier one of other files, or a grade by another method, is kept. */
    static void renew(ProjectImageEntry<BufferedImage> entry, Result result) {
        var folder = SlideFolder.of(entry);
        stored(folder).ifPresent(earlier -> {
            boolean isOther = earlier.isOfOtherFiles(entry);
            if (isOther || !isSame(earlier.image, result.image())) {
                outdateReview(folder);
            }
            if (isOther || folder.hasGradeByOtherMethod(result)) {
                folder.keepAsReplaced();
            }
            if (isOther && !folder.review().marks().isEmpty()) {
                folder.write(folder.review().withoutMarks());
            }
        });
        Disk.write(folder.path().resolve(FILE), Json.write(new Scan(sampleOf(Receipt.filesOf(entry)), result.image())));
    }

    private static Optional<Scan> stored(SlideFolder folder) {
        if (!folder.has(SlideFolder.RESULT)) {
            return Optional.empty();
        }
        return folder.has(FILE)
                ? Optional.of(Json.read(folder.path().resolve(FILE), Scan.class))
                : folder.result().map(result -> new Scan(null, result.image()));
    }

    private static void outdateReview(SlideFolder folder) {
        if (folder.review().latest().isPresent()) {
            folder.write(folder.review().ofEarlierScan());
        }
    }

    private boolean isOfOtherFiles(ProjectImageEntry<BufferedImage> entry) {
        var now = sample == null ? null : sampleOf(Receipt.filesOf(entry));
        return now != null && !now.equals(sample);
    }

    private boolean hasOtherSize(ImageServerMetadata now) {
        return now.pixelSizeCalibrated()
                && !isSame(
                        image,
                        new Result.Image(
                                now.getWidth(), now.getHeight(), now.getPixelWidthMicrons(), now.getPixelHeightMicrons(), null));
    }

    private static boolean isSame(Result.Image one, Result.Image other) {
        return one.width() == other.width()
                && one.height() == other.height()
                && Math.abs(one.pixelWidthUm() / other.pixelWidthUm() - 1) <= SAME_PIXEL_WITHIN
                && Math.abs(one.pixelHeightUm() / other.pixelHeightUm() - 1) <= SAME_PIXEL_WITHIN;
    }

    /** Their lengths and a few stretches, so that a copy counts as the same and no large file is read whole. */
    private static String sampleOf(List<File> files) {
        var sample = new StringBuilder();
        var bytes = new byte[SAMPLE_BYTES];
        for (var path : files) {
            try (var file = new RandomAccessFile(path, "r")) {
                var checksum = new CRC32();
                for (int index = 0; index < SAMPLES; index++) {
                    file.seek(Math.max(0, file.length() - SAMPLE_BYTES) * index / (SAMPLES - 1));
                    checksum.update(bytes, 0, Math.max(0, file.read(bytes)));
                }
                sample.append(file.length()).append(':').append(checksum.getValue()).append(' ');
            } catch (IOException gone) {
                return null;
            }
        }
        return sample.toString();
    }
}
