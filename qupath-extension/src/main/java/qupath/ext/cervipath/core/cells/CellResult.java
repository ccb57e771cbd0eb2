package qupath.ext.cervipath.core.cells;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.awt.image.BufferedImage;
import java.util.Map;
import java.util.Optional;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;

/** An image's {@code cells.json}. The score is its most suspicious cell's, or 0 if none is abnormal. */
public record CellResult(String slide, double score, int cells, int abnormal, Map<String, Integer> counts) {

    private static final String PROPERTY = "Cervipath Pap cells";

    /** The latest, as saved with the image. */
    public static Optional<CellResult> of(ImageData<BufferedImage> data) {
        return Optional.ofNullable(data.getProperty(PROPERTY))
                .map(text -> Json.read(text.toString().getBytes(UTF_8), CellResult.class));
    }

    public void store(ImageData<BufferedImage> data) {
        data.setProperty(PROPERTY, new String(Json.write(this), UTF_8));
        var measurements = data.getHierarchy().getRootObject().getMeasurementList();
        measurements.put("Cervipath: Cells", cells);
        measurements.put("Cervipath: Abnormal cells", abnormal);
        measurements.put("Cervipath: Highest cell score", score);
    }

    public String summary() {
        return Text.of(cells == 0 ? "cells.empty" : abnormal == 0 ? "cells.normal" : "cells.counts", cells, abnormal);
    }

    @Override
    public String toString() {
        return slide + ": " + summary();
    }
}
