package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.lib.projects.ProjectImageEntry;

/** One slide's results on disk, laid out as {@code cervipath grade} writes them. */
public record SlideFolder(Path path) {

    static final String RESULT = "result.json";
    static final String FAILURE = "failure.json";
    static final String REVIEW = "review.json";
    static final String RECEIPT = "receipt.json";
    static final String OBJECTS = "objects.geojson";
    static final String REPORT = "report.html";
    private static final String REPLACED = "replaced-";
    private static final List<String> FILES = List.of(RESULT, FAILURE, REVIEW, OBJECTS, REPORT, "labels.tif");

    /** Beside the entry's data, so that it is moved and deleted with it. */
    public static SlideFolder of(ProjectImageEntry<BufferedImage> entry) {
        return new SlideFolder(entry.getEntryPath().resolve("cervipath"));
    }

    public Optional<Result> result() {
        return has(RESULT) ? Optional.of(checked(Json.read(path.resolve(RESULT), Result.class))) : Optional.empty();
    }

    public Review review() {
        return has(REVIEW) ? Json.read(path.resolve(REVIEW), Review.class) : Review.NONE;
    }

    boolean has(String name) {
        return Files.isRegularFile(path.resolve(name));
    }

    Map<String, byte[]> files() {
        return files(FILES);
    }

    Map<String, byte[]> files(List<String> names) {
        return names.stream()
                .filter(this::has)
                .collect(Collectors.toMap(name -> name, name -> Disk.read(path.resolve(name))));
    }

    void write(Review review) {
        Disk.write(path.resolve(REVIEW), Json.write(review));
    }

    /** The result goes first and comes back last, so a folder that has one is whole and of one run. */
    void write(Map<String, byte[]> files) {
        Disk.delete(path.resolve(RESULT));
        Disk.delete(path.resolve(FAILURE));
        FILES.reversed().stream()
                .filter(files::containsKey)
                .forEach(name -> Disk.write(path.resolve(name), files.get(name)));
    }

    /** The folders of earlier results that were of another image, or by the other method. */
    public List<Path> replaced() {
        return Disk.list(path).stream()
                .filter(each -> each.getFileName().toString().startsWith(REPLACED))
                .toList();
    }

    void keepAsReplaced() {
        var kept = Stream.iterate(1, number -> number + 1)
                .map(number -> path.resolve(REPLACED + number))
                .filter(Files::notExists)
                .findFirst();
        new SlideFolder(kept.orElseThrow()).write(files());
    }

    /** Outlines and a classifier give two opinions, and neither may erase the other. */
    boolean isByOtherMethod(Result other) {
        try {
            return result().filter(own -> own.isFromOutlines() != other.isFromOutlines())
                    .isPresent();
        } catch (CervipathException damaged) {
            return false;
        }
    }

    private Result checked(Result result) {
        if (result.formatVersion() != Result.FORMAT_VERSION
                || result.slide() == null
                || result.image() == null
                || result.provenance() == null
                || Grade.find(result.grade()).isEmpty()) {
            throw new CervipathException("error.result.format", path.resolve(RESULT));
        }
        return result;
    }
}
