package qupath.ext.cervipath.core.exchange;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.awt.image.BufferedImage;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.projects.ProjectImageEntry;

/** The drawings that an image has exported or imported, by which its own are told from a colleague's. */
final class Exchanged {

    private Exchanged() {}

    static boolean knows(ProjectImageEntry<BufferedImage> entry, SlideFolder folder) {
        return !folder.has(SlideFolder.DRAWN) || digests(entry).contains(digest(folder));
    }

    static void note(ProjectImageEntry<BufferedImage> entry, SlideFolder folder) {
        if (!knows(entry, folder)) {
            Disk.write(file(entry), (digests(entry) + digest(folder) + "\n").getBytes(UTF_8));
        }
    }

    private static String digest(SlideFolder folder) {
        return UUID.nameUUIDFromBytes(Disk.read(folder.path().resolve(SlideFolder.DRAWN))).toString();
    }

    private static String digests(ProjectImageEntry<BufferedImage> entry) {
        return Files.exists(file(entry)) ? new String(Disk.read(file(entry)), UTF_8) : "";
    }

    private static Path file(ProjectImageEntry<BufferedImage> entry) {
        return entry.getEntryPath().resolve("cervipath-exchanged.txt");
    }
}
