package qupath.ext.cervipath.core.teaching;

import com.google.gson.annotations.SerializedName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Text;

/**
 * How a round of teaching ended.
 *
 * @param name the new model's, or null if there was nothing new to learn. So is the comparison then
 * @param oldName null if there was none
 * @param isAfresh the old one could not be continued
 * @param doubts the engine's warnings of diagnoses that the old model contradicts
 */
public record Teaching(String name, String oldName, Comparison comparison, boolean isAdopted, boolean isAfresh, List<String> doubts) {
    private static final String SWAPPED = "--trust-diagnoses";

    /** On signed-out cases that neither model has learnt from. The old counts and the last two may be null. */
    public record Comparison(
            int highGradeCases,
            int benignCases,
            Counts old,
            @SerializedName("new") Counts taught,
            int forgottenSlides,
            Remembered remembered,
            String objection) {}

    public record Counts(List<String> missed, int benignCleared, int benignFindings) {}

    /** How many of the earlier cases of HSIL or carcinoma each model flags. */
    public record Remembered(int cases, int old, @SerializedName("new") int taught) {}

    /** The engine's words, which name the slides, if it refused because the diagnoses look swapped. */
    public static Optional<String> contradictionIn(CervipathException refusal) {
        return Optional.of(refusal.getMessage())
                .filter(message -> message.contains(SWAPPED))
                .map(message -> message.replaceFirst("\\s*[^.]*" + SWAPPED + "[^.]*\\.?", ""));
    }

    public boolean hasLearnt() {
        return name != null;
    }

    /** Which model the project now has. */
    public String headline() {
        return hasLearnt() ? Text.of(isAdopted ? "teach.adopted" : "teach.kept", name, oldName) : Text.of("teach.nothing.new", oldName);
    }

    /** Why the old model stays, if it does, and the two side by side. */
    public String summary() {
        if (!hasLearnt()) {
            return "";
        }
        var lines = new ArrayList<String>();
        if (isAfresh) {
            lines.add(Text.of("teach.afresh", oldName));
        }
        if (comparison.objection != null) {
            lines.add(comparison.objection);
        } else if (!isAdopted && !isAfresh && doubts.isEmpty()) {
            lines.add(Text.of("teach.forgets", oldName));
        }
        lines.addAll(doubts);
        var remembered = comparison.remembered;
        if (remembered != null && remembered.cases > 0) {
            lines.add(Text.of("teach.remembered", remembered.cases, oldName, remembered.old, name, remembered.taught));
        }
        if (comparison.old != null && comparison.highGradeCases + comparison.benignCases > 0) {
            lines.add(Text.of("teach.compared", comparison.highGradeCases + comparison.benignCases));
            lines.add(line(oldName, comparison.old));
            lines.add(line(name, comparison.taught));
        }
        if (!comparison.taught.missed.isEmpty()) {
            lines.add(Text.of("teach.missed", String.join(", ", comparison.taught.missed)));
        }
        return String.join("\n", lines);
    }

    private String line(String model, Counts counts) {
        int high = comparison.highGradeCases;
        return Text.of(
                "teach.counts",
                model,
                high - counts.missed.size(),
                high,
                counts.benignCleared,
                comparison.benignCases,
                counts.benignFindings);
    }

    @Override
    public String toString() {
        return (headline() + "\n" + summary()).strip();
    }
}
