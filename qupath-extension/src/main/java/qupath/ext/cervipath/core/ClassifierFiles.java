package qupath.ext.cervipath.core;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.classifiers.pixel.PixelClassifier;
import qupath.lib.common.GeneralTools;

/** A project's pixel classifiers, as files: QuPath's own manager would drop the notes that Cervipath adds. */
public final class ClassifierFiles {

    private static final String EXTENSION = ".json";
    /** A network's name keeps it, since a forest may have the same stem. */
    static final String NETWORK_EXTENSION = ".onnx";

    private final ProjectImages images;

    public ClassifierFiles(ProjectImages images) {
        this.images = images;
    }

    /** Newest first. */
    public List<String> names() {
        return Disk.list(folder()).stream()
                .filter(file -> file.getFileName().toString().matches("[^.].*\\.(json|onnx)"))
                .sorted(Comparator.comparing((Path file) -> file.toFile().lastModified())
                        .reversed())
                .map(file -> withoutExtension(file.getFileName().toString()))
                .toList();
    }

    /** One that overwrites nothing. */
    public String unusedName(int classes, String recipe) {
        var taken = names();
        return IntStream.iterate(1, n -> n + 1)
                .mapToObj(n -> "cervipath-" + classes + "-" + recipe + "-" + n)
                .filter(name -> !taken.contains(name))
                .findFirst()
                .orElseThrow();
    }

    /** By its name in the project, or by the path of a file elsewhere. */
    Path find(String name) {
        if (name == null || name.isBlank()) {
            throw new CervipathException("error.classifier.unnamed", listing());
        }
        var file = images.hasProject() && GeneralTools.isValidFilename(name) ? fileFor(name) : null;
        if (file != null && Files.isRegularFile(file)) {
            return file;
        }
        if (new File(name).isFile()) {
            return Path.of(name).toAbsolutePath();
        }
        throw new CervipathException("error.classifier.missing", name, listing());
    }

    boolean holds(Path file) {
        return images.hasProject() && folder().equals(file.getParent());
    }

    Path fileFor(String name) {
        if (!GeneralTools.isValidFilename(name)) {
            throw new CervipathException("error.classifier.name", name);
        }
        return folder().resolve(name.endsWith(NETWORK_EXTENSION) ? name : withoutExtension(name) + EXTENSION);
    }

    private String listing() {
        return !images.hasProject() || names().isEmpty() ? Text.of("none") : String.join(", ", names());
    }

    private Path folder() {
        return images.project().getPath().toAbsolutePath().resolveSibling(PixelClassifier.PROJECT_LOCATION);
    }

    private static String withoutExtension(String name) {
        return name.endsWith(EXTENSION) ? name.substring(0, name.length() - EXTENSION.length()) : name;
    }
}
