package qupath.ext.cervipath.core;

import com.google.gson.JsonElement;
import com.google.gson.annotations.SerializedName;
import java.nio.file.Path;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;

/** What people have said of one slide: the content of {@code review.json}. Grading changes no decision. */
public record Review(int formatVersion, List<Decision> decisions, List<Mark> marks, boolean rescanned) {

    private static final int FORMAT_VERSION = 2;
    public static final Review NONE = new Review(FORMAT_VERSION, List.of(), List.of(), false);

    /** The automatic grade is the one that the reviewer saw, if any. The count is null for this slide alone. */
    public record Decision(
            String diagnosis,
            String grade,
            String automaticGrade,
            String reviewer,
            String time,
            String comment,
            Map<String, String> items,
            Integer caseSlides) {

        /** Format 1 had only a grade. */
        public Decision {
            diagnosis = Diagnosis.named(diagnosis == null ? grade : diagnosis).name();
            items = new TreeMap<>(Objects.requireNonNullElse(items, Map.of()));
            OffsetDateTime.parse(time);
        }

        public Diagnosis term() {
            return Diagnosis.named(diagnosis);
        }

        /** It need not hold for this slide. */
        public boolean isOfCase() {
            return caseSlides != null && caseSlides > 1 && term().grade() != Grade.NO_SIL;
        }
    }

    public enum Action {
        @SerializedName("seen")
        SEEN,
        @SerializedName("accepted")
        ACCEPTED,
        @SerializedName("dismissed")
        DISMISSED,
        @SerializedName("deleted")
        DELETED,
        @SerializedName("reclassified")
        RECLASSIFIED
    }

    /** Only a reclassification has a class, and the GeoJSON geometry that it teaches. */
    public record Mark(
            Action action,
            String grade,
            String reason,
            double xUm,
            double yUm,
            double lengthUm,
            String reviewer,
            String time,
            String className,
            JsonElement teachable) {

        private static final double NEAR_UM = 25;
        private static final double MOST_GROWTH = 1.25;

        /** Format 1 had only dismissals. */
        public Mark {
            action = Objects.requireNonNullElse(action, Action.DISMISSED);
        }

        /** A later run's finding keeps its mark only if it is plainly the same one. */
        boolean covers(Finding finding) {
            return finding.reason().equals(reason)
                    && Math.hypot(finding.xUm() - xUm, finding.yUm() - yUm) <= NEAR_UM
                    && finding.lengthUm() <= MOST_GROWTH * lengthUm;
        }
    }

    private record Stored(
            int formatVersion, List<Decision> decisions, List<Mark> dismissed, List<Mark> marks, boolean rescanned) {}

    static Review read(Path file) {
        Stored stored;
        try {
            stored = Json.read(file, Stored.class);
        } catch (RuntimeException error) {
            throw error instanceof CervipathException ? error : new CervipathException("error.damaged", file, error.getCause());
        }
        if (stored.formatVersion > FORMAT_VERSION) {
            throw new CervipathException("error.review.format", file);
        }
        var marks = Stream.of(stored.dismissed, stored.marks).filter(Objects::nonNull).flatMap(List::stream);
        var decisions = Objects.requireNonNullElse(stored.decisions, List.<Decision>of());
        return new Review(FORMAT_VERSION, List.copyOf(decisions), marks.toList(), stored.rescanned);
    }

    public Optional<Decision> latest() {
        return decisions.isEmpty() ? Optional.empty() : Optional.of(decisions.getLast());
    }

    /** The slide's own diagnosis, unless its case has since been signed out with a milder one. */
    public Optional<Decision> own() {
        return decisions.reversed().stream()
                .filter(each -> !each.isOfCase())
                .findFirst()
                .filter(each -> each.term().rank() >= decisions.getLast().term().rank());
    }

    public Optional<Mark> markOf(Finding finding) {
        return marks.reversed().stream().filter(mark -> mark.covers(finding)).findFirst();
    }

    Review with(Decision decision) {
        return new Review(formatVersion, Stream.concat(decisions.stream(), Stream.of(decision)).toList(), marks, false);
    }

    Review with(Finding finding, Mark mark) {
        var others = marks.stream().filter(each -> !each.covers(finding));
        return new Review(formatVersion, decisions, Stream.concat(others, Stream.of(mark)).toList(), rescanned);
    }

    /** The image or its pixel size has changed since the last decision. */
    Review ofEarlierScan() {
        return new Review(formatVersion, decisions, marks, true);
    }

    /** Another image's findings and corrections say nothing of this one. */
    Review withoutMarks() {
        return new Review(formatVersion, decisions, List.of(), rescanned);
    }
}
