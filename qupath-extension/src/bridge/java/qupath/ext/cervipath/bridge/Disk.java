package qupath.ext.cervipath.bridge;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.UUID;

/** File operations whose failures name the file. */
public final class Disk {

    private Disk() {}

    public static byte[] read(Path file) {
        try {
            return Files.readAllBytes(file);
        } catch (IOException error) {
            throw new CervipathException("error.read", file, error);
        }
    }

    /** A crash leaves the old file or the new one, never half of either. */
    public static void write(Path file, byte[] content) {
        var scratch = file.resolveSibling("." + UUID.randomUUID() + ".partial");
        try {
            makeFolder(file.toAbsolutePath().getParent());
            Files.write(scratch, content);
            Files.move(scratch, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException error) {
            delete(scratch);
            throw new CervipathException("error.write", file, error);
        }
    }

    public static void makeFolder(Path folder) {
        try {
            if (!Files.isDirectory(folder)) {
                Files.createDirectories(folder);
            }
        } catch (IOException error) {
            throw new CervipathException("error.write", folder, error);
        }
    }

    /** Sorted by name, and empty if there is no such folder. */
    public static List<Path> list(Path folder) {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (var paths = Files.list(folder)) {
            return paths.sorted().toList();
        } catch (IOException error) {
            throw new CervipathException("error.read", folder, error);
        }
    }

    /** A file or a whole folder, if it is there. Neither links nor Windows' junctions are followed. */
    public static void delete(Path path) {
        try {
            if (Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
                var kind = Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
                // Java reports a junction as both a folder and "other".
                if (kind.isDirectory() && !kind.isOther()) {
                    list(path).forEach(Disk::delete);
                }
                Files.delete(path);
            }
        } catch (IOException error) {
            throw new CervipathException("error.write", path, error);
        }
    }
}
