package qupath.ext.cervipath.core;

import com.google.gson.annotations.SerializedName;
import java.util.List;
import java.util.Objects;

/** The part of {@code result.json} that the extension shows. What could not be measured is null. */
public record Result(
        int formatVersion,
        String slide,
        String grade,
        Double score,
        Double probability,
        @SerializedName("involvement") Double measuredInvolvement,
        String pattern,
        Double assessedShare,
        List<String> warnings,
        Image image,
        Provenance provenance) {

    static final int FORMAT_VERSION = 2;

    public record Image(int width, int height, double pixelWidthUm, double pixelHeightUm) {}

    public record Provenance(String classifierName, String classifierSha256, boolean synthetic) {}

    public Result {
        warnings = List.copyOf(Objects.requireNonNullElse(warnings, List.of()));
    }

    /** 0 where it could not be measured. */
    public double involvement() {
        return Objects.requireNonNullElse(measuredInvolvement, 0.0);
    }

    boolean isFromOutlines() {
        return "".equals(provenance.classifierSha256());
    }

    @Override
    public String toString() {
        return slide + ": " + grade;
    }
}
