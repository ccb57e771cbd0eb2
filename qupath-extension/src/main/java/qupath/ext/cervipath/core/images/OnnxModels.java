package qupath.ext.cervipath.core.images;

import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.lib.images.ImageData;
import qupath.lib.io.PathIO;
import qupath.lib.objects.PathObject;

/** What the patch model and the cell detector share. The key starts those of a model's messages. */
public final class OnnxModels {

    private OnnxModels() {}

    public static Path find(String key, String file) {
        if (file == null || file.isBlank() || !Files.isRegularFile(Path.of(file))) {
            throw new CervipathException("error." + key + ".model", file == null ? "" : file);
        }
        return Path.of(file).toAbsolutePath();
    }

    public static List<PathObject> objects(byte[] geoJson, ServerPixels source) {
        try {
            return PathIO.readObjectsFromGeoJSON(new ByteArrayInputStream(geoJson));
        } catch (IOException | RuntimeException error) {
            throw new CervipathException("error.damaged", source.describe().name(), error.getMessage());
        }
    }

    public static void replace(ImageData<BufferedImage> data, List<PathObject> old, List<PathObject> objects) {
        var hierarchy = data.getHierarchy();
        hierarchy.getSelectionModel().deselectObjects(old);
        hierarchy.removeObjects(old, true);
        hierarchy.addObjects(objects);
    }

    public static <R> List<R> checked(String key, ImageRunner.Outcomes<R> outcomes) {
        var failures = outcomes.failures();
        if (!failures.isEmpty()) {
            int all = failures.size() + outcomes.results().size();
            throw new CervipathException("error." + key + ".batch", failures.size(), all, String.join("\n", failures));
        }
        return outcomes.results();
    }
}
