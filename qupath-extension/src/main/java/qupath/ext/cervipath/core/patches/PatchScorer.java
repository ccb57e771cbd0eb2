package qupath.ext.cervipath.core.patches;

import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ImageRunner;
import qupath.ext.cervipath.core.images.OnnxModels;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.images.ServerPixels;
import qupath.ext.cervipath.core.images.Steps;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;

/** Scoring images with one patch model. */
public final class PatchScorer {

    /** A class activation map, to draw over the bounds: red raises the probability, and blue lowers it. */
    public record Activation(Rectangle bounds, double probability, BufferedImage map) {}

    private record Answer(int x, int y, int width, int height, double probability, String png) {}

    private final Path model;
    private final ProjectImages images;
    private final ImageRunner<PatchResult> runner;
    private final Progress progress;

    public PatchScorer(ProjectImages images, String file, Progress progress) {
        model = OnnxModels.find("patches", file);
        this.images = images;
        this.progress = progress;
        runner = new ImageRunner<>(this::run, images, progress);
    }

    private ImageRunner.Outcome<PatchResult> run(Bridge bridge, ServerPixels pixels, Progress listener) {
        var files = bridge.scorePatches(model, pixels, listener);
        var result = Json.read(files.get("scores.json"), PatchResult.class);
        var objects = OnnxModels.objects(files.get("tiles.geojson"), pixels);
        return new ImageRunner.Outcome<>(result, data -> {
            result.store(data);
            Steps.scorePatches(data, model);
            OnnxModels.replace(data, PatchTiles.all(data), objects);
        });
    }

    /** Puts the tiles on the image. Saving it is left to the caller. */
    public PatchResult score(ImageData<BufferedImage> data) {
        return runner.onImage(data);
    }

    /** Scores a project's image and saves it. */
    public PatchResult score(ProjectImageEntry<BufferedImage> entry) {
        return runner.onEntry(entry);
    }

    /** Scores and saves every image. One that fails stops no other, and is reported at the end. */
    public List<PatchResult> scoreProject() {
        return OnnxModels.checked("patches", runner.onEntries(images.entries()));
    }

    /** Of the patch that holds a point, in full-resolution pixels. */
    public Activation activation(ImageData<BufferedImage> data, double x, double y) {
        var request = new HashMap<String, Object>(Map.of("x", x, "y", y));
        PatchResult.of(data).ifPresent(result -> request.put("stains", result.stains()));
        var answer = runner.withPixels(
                data,
                null,
                pixels -> Json.read(Engine.bridge().activation(model, pixels, request, progress), Answer.class));
        try {
            var map = ImageIO.read(new ByteArrayInputStream(Base64.getDecoder().decode(answer.png())));
            var bounds = new Rectangle(answer.x(), answer.y(), answer.width(), answer.height());
            return new Activation(bounds, answer.probability(), map);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
