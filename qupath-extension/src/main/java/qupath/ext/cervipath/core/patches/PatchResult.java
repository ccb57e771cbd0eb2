package qupath.ext.cervipath.core.patches;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.awt.image.BufferedImage;
import java.util.Map;
import java.util.Optional;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;

/** An image's {@code scores.json}. The scores are null if it has no tissue. */
public record PatchResult(String slide, Scores scores, Map<String, Object> stains, boolean synthetic) {

    private static final String PROPERTY = "Cervipath patch scores";

    public record Scores(double top10, double mean, double p95) {}

    /** The latest, as saved with the image. */
    public static Optional<PatchResult> of(ImageData<BufferedImage> data) {
        return Optional.ofNullable(data.getProperty(PROPERTY)).map(text -> Json.read(text.toString().getBytes(UTF_8), PatchResult.class));
    }

    public void store(ImageData<BufferedImage> data) {
        data.setProperty(PROPERTY, new String(Json.write(this), UTF_8));
        var measurements = data.getHierarchy().getRootObject().getMeasurementList();
        var shown = scores == null ? new Scores(Double.NaN, Double.NaN, Double.NaN) : scores;
        measurements.put("Cervipath: Patch score (top 10)", shown.top10());
        measurements.put("Cervipath: Patch mean", shown.mean());
        measurements.put("Cervipath: Patch 95th percentile", shown.p95());
    }

    public String summary() {
        var text = scores == null ? Text.of("patches.empty") : Text.of("patches.scores", scores.top10(), scores.mean(), scores.p95());
        return synthetic ? Text.of("patches.synthetic", text) : text;
    }

    @Override
    public String toString() {
        return slide + ": " + summary();
    }
}
