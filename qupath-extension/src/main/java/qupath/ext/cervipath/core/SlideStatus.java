package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.util.Comparator;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectImageEntry;

/** An entry's grades, as its metadata gives them to the project list, to scripts and to paquo. Any part may be null. */
public record SlideStatus(
        ProjectImageEntry<BufferedImage> entry, Grade automatic, Grade reviewed, boolean isStale, String error) {

    public static final Comparator<SlideStatus> WORST_FIRST = Comparator.comparing(SlideStatus::order)
            .thenComparing(
                    status -> status.entry.getMetadata().getOrDefault(SlideStatus.SCORE, ""),
                    Comparator.reverseOrder());

    private static final String GRADE = "Cervipath grade";
    private static final String SCORE = "Cervipath score";
    private static final String REVIEWED = "Cervipath reviewed grade";
    private static final String GRADE_AT_REVIEW = "Cervipath grade at review";
    private static final String RESCANNED = "Cervipath rescanned since review";
    private static final String ERROR = "Cervipath error";
    private static final String ORDER = "Cervipath worst first";
    /** Where QuPath's project list remembers what it is sorted by. */
    private static final String SORT_KEY = "_SORT_KEY";

    public static SlideStatus of(ProjectImageEntry<BufferedImage> entry) {
        var metadata = entry.getMetadata();
        var automatic = Grade.find(metadata.get(GRADE)).orElse(null);
        var reviewed = Grade.find(metadata.get(REVIEWED)).orElse(null);
        boolean isStale = reviewed != null
                && (metadata.containsKey(RESCANNED)
                        || automatic != reviewed && !Objects.equals(metadata.get(GRADE), metadata.get(GRADE_AT_REVIEW)));
        return new SlideStatus(entry, automatic, reviewed, isStale, metadata.get(ERROR));
    }

    /** The reviewer's grade, unless a later run has found something worse that nobody has looked at. */
    public Optional<Grade> standing() {
        boolean isOvertaken = isStale && automatic != null && automatic.compareTo(reviewed) < 0;
        return Optional.ofNullable(reviewed == null || isOvertaken ? automatic : reviewed);
    }

    /** QuPath sorts metadata alphabetically. A slide with no grade could be anything, so it precedes the mild ones. */
    private String order() {
        return standing()
                .filter(grade -> error == null || reviewed != null || grade.compareTo(Grade.REVIEW) <= 0)
                .map(grade -> (grade.ordinal() + (grade.compareTo(Grade.REVIEW) <= 0 ? 1 : 2)) + " " + grade)
                .orElse("3 Not graded");
    }

    /** Copies the result and the review from the entry's folder. */
    static void publish(Project<BufferedImage> project, ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        var metadata = entry.getMetadata();
        folder.result().ifPresent(result -> {
            metadata.put(GRADE, result.grade());
            metadata.put(SCORE, figure(result.score()));
            metadata.compute("Cervipath involvement", (key, old) -> figure(result.measuredInvolvement()));
            metadata.compute(
                    "Cervipath warnings",
                    (key, old) -> result.warnings().isEmpty() ? null : String.join(" ", result.warnings()));
        });
        metadata.compute(RESCANNED, (key, old) -> folder.review().rescanned() ? "true" : null);
        folder.review()
                .latest()
                .ifPresent(decision -> metadata.putAll(Map.of(
                        REVIEWED,
                        decision.grade(),
                        GRADE_AT_REVIEW,
                        decision.automaticGrade(),
                        "Cervipath reviewer",
                        decision.reviewer(),
                        "Cervipath reviewed at",
                        decision.time(),
                        "Cervipath comment",
                        decision.comment())));
        metadata.put(ORDER, of(entry).order());
        project.getMetadata().putIfAbsent(SORT_KEY, ORDER);
    }

    private static String figure(Double value) {
        return value == null ? null : String.format(Locale.ROOT, "%.4f", value);
    }

    /** Says why the last run failed, or with null that it did not. */
    static void setError(ProjectImageEntry<BufferedImage> entry, String error) {
        entry.getMetadata().compute(ERROR, (key, old) -> error);
        entry.getMetadata().put(ORDER, of(entry).order());
    }
}
