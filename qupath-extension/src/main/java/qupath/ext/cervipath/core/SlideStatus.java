package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectImageEntry;

/**
 * An entry's grade and diagnosis, as its metadata gives them to the worklist, to scripts and to paquo.
 *
 * @param own the slide's own diagnosis
 * @param signed the last that was said, of the slide or its case. Like the grade and the error, both may be null
 */
public record SlideStatus(
        ProjectImageEntry<BufferedImage> entry,
        Grade automatic,
        String score,
        Diagnosis own,
        Diagnosis signed,
        boolean isBegun,
        boolean isStale,
        boolean isMeasuredOnly,
        String error) {

    public static final Comparator<SlideStatus> WORST_FIRST =
            Comparator.comparingInt(SlideStatus::urgency).thenComparing(SlideStatus::score, Comparator.reverseOrder());

    static final String PREFIX = "Cervipath ";
    private static final String GRADE = "Cervipath grade";
    private static final String METHOD = "Cervipath method";
    private static final String SCORE = "Cervipath score";
    private static final String DIAGNOSIS = "Cervipath diagnosis";
    private static final String CASE_DIAGNOSIS = "Cervipath case diagnosis";
    private static final String REVIEWED = "Cervipath reviewed grade";
    private static final String GRADE_AT_REVIEW = "Cervipath grade at review";
    private static final String RESCANNED = "Cervipath rescanned since review";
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
        var own = Diagnosis.find(metadata.getOrDefault(DIAGNOSIS, metadata.get(REVIEWED))).orElse(null);
        var signed = Diagnosis.find(metadata.get(CASE_DIAGNOSIS)).orElse(own);
        boolean isStale = false;
        if (signed != null) {
            var given = (own == null ? signed : own).grade();
            var seen = Grade.find(metadata.get(GRADE_AT_REVIEW)).orElse(given);
            isStale = metadata.containsKey(RESCANNED)
                    || automatic != null && automatic.compareTo(given) < 0 && automatic.compareTo(seen) < 0;
        }
        boolean isBegun = signed != null || metadata.containsKey(BEGUN);
        var score = metadata.getOrDefault(SCORE, "");
        var error = metadata.get(ERROR);
        boolean isMeasuredOnly = automatic == null && error == null && Result.MEASUREMENT.equals(metadata.get(METHOD));
        return new SlideStatus(entry, automatic, score, own, signed, isBegun, isStale, isMeasuredOnly, error);
    }

    public boolean isSignedOut() {
        return signed != null && signed.isFinal() && !isStale;
    }

    /** The pathologist's grade, unless a later run has found something worse that nobody has looked at. */
    public Optional<Grade> standing() {
        boolean isOvertaken = own != null && isStale && automatic != null && automatic.compareTo(own.grade()) < 0;
        return Optional.ofNullable(own == null || isOvertaken ? automatic : own.grade());
    }

    /** Whether it was corrected or signed out after that time. */
    public static boolean hasLessonSince(ProjectImageEntry<BufferedImage> entry, Instant time) {
        var latest = entry.getMetadata().get(LESSON);
        return latest != null && OffsetDateTime.parse(latest).toInstant().isAfter(time);
    }

    /** From 1. A slide with no grade could be anything, so it precedes the mild ones. */
    int urgency() {
        return standing()
                .filter(grade -> error == null || own != null || grade.compareTo(Grade.REVIEW) <= 0)
                .map(grade -> grade.ordinal() + (grade.compareTo(Grade.REVIEW) <= 0 ? 1 : 2))
                .orElse(NOT_GRADED);
    }

    /** Copies the result and the review from the entry's folder. */
    static void publish(Project<BufferedImage> project, ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        folder.result().ifPresent(result -> {
            set(entry, GRADE, result.grade());
            set(entry, METHOD, result.provenance().method());
            set(entry, SCORE, figure(result.score()));
            set(entry, "Cervipath involvement", figure(result.measuredInvolvement()));
            set(entry, "Cervipath warnings", result.warnings().isEmpty() ? null : String.join(" ", result.warnings()));
        });
        publishReview(entry, folder.review());
        project.getMetadata().putIfAbsent(SORT_KEY, ORDER);
    }

    static void publishReview(ProjectImageEntry<BufferedImage> entry, Review review) {
        set(entry, RESCANNED, review.rescanned() ? "true" : null);
        set(entry, BEGUN, review.marks().isEmpty() ? null : "true");
        set(entry, DIAGNOSIS, review.own().map(Review.Decision::diagnosis).orElse(null));
        set(entry, REVIEWED, review.own().map(Review.Decision::grade).orElse(null));
        review.latest().ifPresent(decision -> {
            set(entry, CASE_DIAGNOSIS, decision.isOfCase() ? decision.diagnosis() : null);
            set(entry, GRADE_AT_REVIEW, decision.automaticGrade());
            set(entry, "Cervipath reviewer", decision.reviewer());
            set(entry, "Cervipath reviewed at", decision.time());
            set(entry, "Cervipath comment", decision.comment());
        });
        var lessons = Stream.concat(
                review.marks().stream().filter(mark -> mark.className() != null).map(Review.Mark::time),
                review.latest().filter(last -> last.term().isFinal()).map(Review.Decision::time).stream());
        set(entry, LESSON, lessons.max(Comparator.comparing(OffsetDateTime::parse)).orElse(null));
        setOrder(entry);
    }

    /** Says why the last run failed, or with null that it did not. */
    static void setError(ProjectImageEntry<BufferedImage> entry, String error) {
        set(entry, ERROR, error);
        setOrder(entry);
    }

    /** Null removes it. */
    static void set(ProjectImageEntry<BufferedImage> entry, String key, String value) {
        entry.getMetadata().compute(key, (same, old) -> value);
    }

    /** QuPath sorts metadata alphabetically. */
    private static void setOrder(ProjectImageEntry<BufferedImage> entry) {
        var status = of(entry);
        int urgency = status.urgency();
        set(entry, ORDER, urgency + " " + (urgency == NOT_GRADED ? "Not graded" : status.standing().orElseThrow()));
    }

    private static String figure(Double value) {
        return value == null ? null : String.format(Locale.ROOT, "%.4f", value);
    }
}
