package qupath.ext.cervipath.core.results;

import com.google.gson.annotations.SerializedName;
import java.util.List;
import java.util.Objects;
import qupath.ext.cervipath.bridge.Text;

/** The part of {@code result.json} that the extension shows. What was not measured or graded is null. */
public record Result(
        int formatVersion,
        String slide,
        String grade,
        Double score,
        Double probability,
        @SerializedName("involvement") Double measuredInvolvement,
        String pattern,
        Double assessedShare,
        Double assessedLengthUm,
        Double thicknessMedianUm,
        Double thicknessMinUm,
        Double thicknessMaxUm,
        Boolean squamousPresent,
        Boolean endocervixPresent,
        List<String> warnings,
        Image image,
        Provenance provenance) {

    static final int FORMAT_VERSION = 2;
    static final String MODEL = "model";
    public static final String MEASUREMENT = "measurement";

    public record Image(int width, int height, double pixelWidthUm, double pixelHeightUm, Double labelSizeUm) {}

    public record Provenance(String classifierName, String classifierSha256, boolean synthetic, String method) {
        /** Format 1 tells outlines only by their having no classifier. */
        public Provenance {
            method = Objects.requireNonNullElse(method, "".equals(classifierSha256) ? "outlines" : MODEL);
        }
    }

    public Result {
        warnings = List.copyOf(Objects.requireNonNullElse(warnings, List.of()));
    }

    /** 0 where it could not be measured. */
    public double involvement() {
        return Objects.requireNonNullElse(measuredInvolvement, 0.0);
    }

    /** A measurement has a grade only if a lesion was outlined. */
    public boolean isGraded() {
        return grade != null;
    }

    public boolean isMeasurement() {
        return MEASUREMENT.equals(provenance.method());
    }

    /** The grade, or that there is none. */
    public String verdict() {
        return isGraded() ? grade : Text.of("slide.measured");
    }

    public boolean isByModel() {
        return MODEL.equals(provenance.method());
    }

    public boolean hasMethodOf(Result other) {
        return provenance.method().equals(other.provenance.method());
    }

    @Override
    public String toString() {
        return slide + ": " + verdict();
    }
}
