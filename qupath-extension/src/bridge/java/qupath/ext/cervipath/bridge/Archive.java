package qupath.ext.cervipath.bridge;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;

/** Files by name, as the zip in which they cross the bridge. */
final class Archive {

    private Archive() {}

    static byte[] pack(Map<String, byte[]> files) {
        var content = new ByteArrayOutputStream();
        try (var zip = new ZipOutputStream(content)) {
            zip.setLevel(1);
            for (var file : files.entrySet()) {
                zip.putNextEntry(new ZipEntry(file.getKey()));
                zip.write(file.getValue());
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return content.toByteArray();
    }

    static Map<String, byte[]> unpack(byte[] content) {
        var files = new TreeMap<String, byte[]>();
        try (var zip = new ZipInputStream(new ByteArrayInputStream(content))) {
            for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
                if (entry.getName().matches("(.*[/\\\\])?\\.\\.([/\\\\].*)?|[/\\\\].*|.:.*")) {
                    throw new IOException("A name leaves its folder: " + entry.getName());
                }
                files.put(entry.getName(), zip.readAllBytes());
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return files;
    }
}
