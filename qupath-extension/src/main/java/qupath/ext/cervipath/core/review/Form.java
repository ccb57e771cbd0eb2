package qupath.ext.cervipath.core.review;

import java.util.List;
import java.util.Map;

/** What a pathologist states of a case. The confirmed lines are measured ones, word for word. */
public record Form(
        List<Part> parts, Map<String, String> items, List<StatedMargin> margins, List<String> confirmed, String comment) {
    public static final Form EMPTY = of(List.of(), Map.of(), "");

    /** A case's only part needs no name and no slides. The carcinoma may be null. */
    public record Part(String name, List<String> slides, List<String> diagnoses, Carcinoma carcinoma) {}

    /** The last two may be null. */
    public record Carcinoma(String type, Double depthMm, String lymphovascularInvasion) {}

    /** The lesion is null for every lesion, and the distance if it is not stated. */
    public record StatedMargin(String margin, String lesion, String status, Double distanceMm, String reason) {}

    /** Of a specimen in one part. */
    public static Form of(List<String> diagnoses, Map<String, String> items, String comment) {
        return new Form(List.of(new Part("", List.of(), diagnoses, null)), items, List.of(), List.of(), comment);
    }
}
