package qupath.ext.cervipath.bridge;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.List;
import java.util.zip.CRC32;

/** Tells one image from another as the engine's receipts do. A copy counts as the same. */
public final class Fingerprint {
    private static final int SAMPLES = 8;
    private static final int SAMPLE_BYTES = 4096;

    private Fingerprint() {}

    /** The files' lengths and a few stretches, so that no large file is read whole. Null if they cannot be read. */
    public static String of(List<File> files) {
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
