package qupath.ext.cervipath.core;

import com.google.gson.annotations.SerializedName;
import java.util.ArrayList;
import java.util.List;
import qupath.ext.cervipath.bridge.Text;

/** How a round of teaching ended. The old model's name is null if there was none. Afresh, it could not be continued. */
public record Teaching(String name, String oldName, Comparison comparison, boolean isAdopted, boolean isAfresh) {

    /** On signed-out cases that neither model has learnt from. The old counts may be null. */
    public record Comparison(
            int highGradeCases,
            int benignCases,
            Counts old,
            @SerializedName("new") Counts taught,
            int forgottenSlides,
            boolean needsConsent) {}

    public record Counts(List<String> missed, int benignCleared, int benignFindings) {}

    /** The two models side by side. */
    public String summary() {
        var lines = new ArrayList<String>();
        if (isAfresh) {
            lines.add(Text.of("teach.afresh", oldName));
        }
        if (comparison.old != null && comparison.highGradeCases + comparison.benignCases > 0) {
            lines.add(Text.of("teach.compared", comparison.highGradeCases + comparison.benignCases));
            lines.add(line(oldName, comparison.old));
            lines.add(line(name, comparison.taught));
        }
        if (comparison.old != null && comparison.highGradeCases == 0) {
            lines.add(Text.of("teach.unchecked"));
        }
        if (!comparison.taught.missed.isEmpty()) {
            lines.add(Text.of("teach.missed", String.join(", ", comparison.taught.missed)));
        }
        if (comparison.forgottenSlides > 0 || !isAdopted && !isAfresh && !comparison.needsConsent) {
            lines.add(Text.of("teach.forgets", oldName));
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
        return (Text.of(isAdopted ? "teach.adopted" : "teach.kept", name, oldName) + "\n" + summary()).strip();
    }
}
