package qupath.ext.cervipath.core.results;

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

    public static final String RESULT = "result.json";
    public static final String FAILURE = "failure.json";
    public static final String REVIEW = "review.json";
    public static final String RECEIPT = "receipt.json";
    public static final String OBJECTS = "objects.geojson";
    public static final String REPORT = "report.html";
    static final String LABELS = "labels.tif";
    public static final String PICTURES = "pictures.zip";
    public static final String SCAN = "scan.json";
    public static final String DRAWN = "drawn.geojson";
    public static final String CASE = "case.txt";
    private static final String REPLACED = "replaced-";
    private static final List<String> FILES =
            List.of(RESULT, FAILURE, REVIEW, SCAN, OBJECTS, REPORT, PICTURES, LABELS, DRAWN, CASE);

    /** Beside the entry's data, so that it is moved and deleted with it. */
    public static SlideFolder of(ProjectImageEntry<BufferedImage> entry) {
        return new SlideFolder(entry.getEntryPath().resolve("cervipath"));
    }

    public Optional<Result> result() {
        return has(RESULT) ? Optional.of(checked(Json.read(path.resolve(RESULT), Result.class))) : Optional.empty();
    }

    /** It changes whenever the slide is graded. */
    public long resultVersion() {
        return path.resolve(RESULT).toFile().lastModified() + path.resolve(OBJECTS).toFile().length();
    }

    public boolean hasMap() {
        return has(RESULT) && has(LABELS);
    }

    /** Whether it has a result or a review. */
    public boolean isUsed() {
        return has(RESULT) || has(REVIEW);
    }

    public boolean has(String name) {
        return Files.isRegularFile(path.resolve(name));
    }

    public Map<String, byte[]> files() {
        return files(FILES);
    }

    public Map<String, byte[]> files(List<String> names) {
        return names.stream()
                .filter(this::has)
                .collect(Collectors.toMap(name -> name, name -> Disk.read(path.resolve(name))));
    }

    /** The result goes first and comes back last, so a folder that has one is whole and of one run. */
    public void write(Map<String, byte[]> files) {
        Stream.of(RESULT, FAILURE, REPORT, PICTURES, DRAWN, CASE).forEach(name -> Disk.delete(path.resolve(name)));
        FILES.reversed().stream()
                .filter(files::containsKey)
                .forEach(name -> Disk.write(path.resolve(name), files.get(name)));
    }

    /** The folders of earlier results that were of another image, or by another method. */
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

    /** A model, outlines and a measurement each give an opinion, and none may erase another. */
    boolean hasGradeByOtherMethod(Result other) {
        return soundResult().filter(own -> own.isGraded() && !own.hasMethodOf(other)).isPresent();
    }

    /** Whether measuring would put a grade aside. */
    public boolean isGradedOtherwise() {
        return soundResult().filter(own -> !own.isMeasurement()).isPresent();
    }

    /** Empty if it is damaged. */
    public Optional<Result> soundResult() {
        try {
            return result();
        } catch (CervipathException damaged) {
            return Optional.empty();
        }
    }

    private Result checked(Result result) {
        if (result.formatVersion() < 1
                || result.formatVersion() > Result.FORMAT_VERSION
                || result.slide() == null
                || result.image() == null
                || result.provenance() == null
                || (result.isGraded() ? Grade.find(result.grade()).isEmpty() : !result.isMeasurement())) {
            throw new CervipathException("error.result.format", path.resolve(RESULT));
        }
        return result;
    }
}
