package qupath.ext.cervipath.core;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** What people have said of one slide: the content of {@code review.json}. Grading changes no decision. */
public record Review(List<Decision> decisions, List<Dismissal> dismissed, boolean rescanned) {

    static final Review NONE = new Review(List.of(), List.of(), false);

    /** With the automatic grade that the reviewer saw. */
    public record Decision(String grade, String automaticGrade, String reviewer, String time, String comment) {}

    public record Dismissal(
            String grade, String reason, double xUm, double yUm, double lengthUm, String reviewer, String time) {

        private static final double NEAR_UM = 25;
        private static final double MOST_GROWTH = 1.25;

        /** A later run's finding stays dismissed only if it is plainly the same one. */
        boolean covers(Finding finding) {
            return finding.reason().equals(reason)
                    && Math.hypot(finding.xUm() - xUm, finding.yUm() - yUm) <= NEAR_UM
                    && finding.lengthUm() <= MOST_GROWTH * lengthUm;
        }
    }

    public Review {
        decisions = List.copyOf(Objects.requireNonNullElse(decisions, List.of()));
        dismissed = List.copyOf(Objects.requireNonNullElse(dismissed, List.of()));
    }

    public Optional<Decision> latest() {
        return decisions.isEmpty() ? Optional.empty() : Optional.of(decisions.getLast());
    }

    boolean dismisses(Finding finding) {
        return dismissed.stream().anyMatch(dismissal -> dismissal.covers(finding));
    }

    Review with(Decision decision) {
        return new Review(Stream.concat(decisions.stream(), Stream.of(decision)).toList(), dismissed, false);
    }

    /** The image or its pixel size has changed since the last decision. */
    Review ofEarlierScan() {
        return new Review(decisions, dismissed, true);
    }

    Review with(Dismissal dismissal) {
        return new Review(
                decisions,
                Stream.concat(dismissed.stream(), Stream.of(dismissal)).toList(),
                rescanned);
    }

    Review restoring(Finding finding) {
        return new Review(
                decisions,
                dismissed.stream()
                        .filter(dismissal -> !dismissal.covers(finding))
                        .toList(),
                rescanned);
    }
}
