package qupath.ext.cervipath.core.cases;

import java.awt.image.BufferedImage;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Comparator;
import java.util.Locale;
import java.util.Objects;
import qupath.ext.cervipath.core.results.Grade;
import qupath.ext.cervipath.core.results.Result;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectImageEntry;

/**
 * An entry's grade and diagnosis, as its metadata gives them to the worklist, to scripts and to paquo.
 *
 * @param own the slide's own diagnosis. Like the grade and the error, it may be null
 * @param urgency from 1, for the worst
 * @param hasLostReview it is a copy of a reviewed image, and the review could not be found
 */
public record SlideStatus(
        ProjectImageEntry<BufferedImage> entry,
        Grade automatic,
        String score,
        String own,
        int urgency,
        boolean isBegun,
        boolean isStale,
        boolean isMeasuredOnly,
        boolean hasLostReview,
        String error) {
    public static final Comparator<SlideStatus> WORST_FIRST =
            Comparator.comparingInt(SlideStatus::urgency).thenComparing(SlideStatus::score, Comparator.reverseOrder());

    static final String PREFIX = "Cervipath ";
    static final String LOST = "Cervipath review not copied";
    private static final String GRADE = "Cervipath grade";
    private static final String METHOD = "Cervipath method";
    private static final String SCORE = "Cervipath score";
    private static final String DIAGNOSIS = "Cervipath diagnosis";
    private static final String REVIEWER = "Cervipath reviewer";
    private static final String REVIEW_AGAIN = "Cervipath review again";
    private static final String BEGUN = "Cervipath review begun";
    private static final String LESSON = "Cervipath last correction";
    private static final String ERROR = "Cervipath error";
    private static final String ORDER = "Cervipath worst first";
    private static final int NOT_GRADED = 3;
    /** Where QuPath's project list remembers what it is sorted by. */
    private static final String SORT_KEY = "_SORT_KEY";

    public static SlideStatus of(ProjectImageEntry<BufferedImage> entry) {
        var metadata = entry.getMetadata();
        var automatic = Grade.find(metadata.get(GRADE)).orElse(null);
        var error = metadata.get(ERROR);
        return new SlideStatus(
                entry,
                automatic,
                metadata.getOrDefault(SCORE, ""),
                metadata.get(DIAGNOSIS),
                urgencyIn(metadata.get(ORDER)),
                metadata.containsKey(BEGUN) || metadata.containsKey(REVIEWER),
                metadata.containsKey(REVIEW_AGAIN),
                automatic == null && error == null && Result.MEASUREMENT.equals(metadata.get(METHOD)),
                metadata.containsKey(LOST),
                error);
    }

    /** Whether it was corrected or signed out after that time. */
    public static boolean hasLessonSince(ProjectImageEntry<BufferedImage> entry, Instant time) {
        var latest = entry.getMetadata().get(LESSON);
        return latest != null && OffsetDateTime.parse(latest).toInstant().isAfter(time);
    }

    /** Copies a new result's figures. Its grade alone orders the slide until the engine has answered. */
    public static void publish(Project<BufferedImage> project, ProjectImageEntry<BufferedImage> entry, Result result) {
        set(entry, GRADE, result.grade());
        set(entry, METHOD, result.provenance().method());
        set(entry, SCORE, figure(result.score()));
        set(entry, "Cervipath involvement", figure(result.measuredInvolvement()));
        set(entry, "Cervipath warnings", result.warnings().isEmpty() ? null : String.join(" ", result.warnings()));
        setError(entry, null);
        int urgency = Grade.find(result.grade())
                .map(grade -> grade.ordinal() + (grade.compareTo(Grade.REVIEW) <= 0 ? 1 : 2))
                .orElse(NOT_GRADED);
        setOrder(entry, urgency, result.grade());
        Copies.note(entry);
        project.getMetadata().putIfAbsent(SORT_KEY, ORDER);
    }

    public static void publish(ProjectImageEntry<BufferedImage> entry, CaseState.Slide state) {
        set(entry, DIAGNOSIS, state.diagnosis());
        set(entry, "Cervipath reviewed grade", state.reviewedGrade());
        set(entry, "Cervipath case diagnosis", state.caseDiagnosis());
        set(entry, "Cervipath grade at review", state.gradeAtReview());
        set(entry, REVIEWER, state.reviewer());
        set(entry, "Cervipath reviewed at", state.reviewedAt());
        set(entry, "Cervipath comment", state.comment());
        set(entry, "Cervipath rescanned since review", null);
        set(entry, REVIEW_AGAIN, state.reviewAgain());
        set(entry, BEGUN, state.isBegun() ? "true" : null);
        set(entry, LESSON, state.lastLesson());
        setOrder(entry, state.urgency(), state.grade());
        if (state.reviewer() != null) {
            set(entry, LOST, null);
        }
        Copies.note(entry);
    }

    /** Says why the slide has no current result, or with null that it has. Its case must then be asked about again. */
    public static void setError(ProjectImageEntry<BufferedImage> entry, String error) {
        set(entry, ERROR, error);
        set(entry, States.BASIS, null);
    }

    /** Null removes it. */
    static void set(ProjectImageEntry<BufferedImage> entry, String key, String value) {
        entry.getMetadata().compute(key, (same, old) -> value);
    }

    static int urgencyIn(String text) {
        return text != null && text.matches("[1-9].*") ? text.charAt(0) - '0' : NOT_GRADED;
    }

    /** QuPath sorts metadata alphabetically. */
    private static void setOrder(ProjectImageEntry<BufferedImage> entry, int urgency, String grade) {
        set(entry, ORDER, urgency + " " + Objects.requireNonNullElse(grade, "Not graded"));
    }

    private static String figure(Double value) {
        return value == null ? null : String.format(Locale.ROOT, "%.4f", value);
    }
}
