package qupath.ext.cervipath.core;

import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import javax.imageio.ImageIO;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.ImageServerBuilder.ServerBuilder;
import qupath.lib.objects.PathObject;
import qupath.lib.projects.ProjectImageEntry;

/** Scoring images with one patch model. An image changes only once its result is whole. */
public final class PatchScorer {

    /** A class activation map, to draw over the bounds: red raises the probability, and blue lowers it. */
    public record Activation(Rectangle bounds, double probability, BufferedImage map) {}

    private record Answer(int x, int y, int width, int height, double probability, String png) {}

    private record Scored(PatchResult result, List<PathObject> tiles) {}

    private final ProjectImages images;
    private final Path model;
    private final Progress progress;

    public PatchScorer(ProjectImages images, String file, Progress progress) {
        if (file == null || file.isBlank() || !Files.isRegularFile(Path.of(file))) {
            throw new CervipathException("error.patches.model", file == null ? "" : file);
        }
        this.images = images;
        this.progress = progress;
        model = Path.of(file).toAbsolutePath();
    }

    /** Puts the tiles on the image. Saving it is left to the caller. */
    public PatchResult score(ImageData<BufferedImage> data) {
        var scored = run(nameOf(data), data.getServerBuilder(), progress);
        images.change(() -> store(data, scored));
        return scored.result();
    }

    /** Scores a project's image and saves it. */
    public PatchResult score(ProjectImageEntry<BufferedImage> entry) {
        return score(entry, progress);
    }

    /** Scores and saves every image. One that fails stops no other, and is reported at the end. */
    public List<PatchResult> scoreProject() {
        var entries = images.entries();
        var results = new ArrayList<PatchResult>();
        var failures = new ArrayList<String>();
        for (int index = 0; index < entries.size(); index++) {
            var entry = entries.get(index);
            var part = progress.part(entry.getImageName(), index, entries.size());
            part.stopIfCancelled();
            try {
                results.add(score(entry, part));
            } catch (CervipathException error) {
                failures.add(entry.getImageName() + ": " + error.getMessage());
            }
        }
        if (!failures.isEmpty()) {
            throw new CervipathException("error.patches.batch", failures.size(), entries.size(), String.join("\n", failures));
        }
        return results;
    }

    /** Of the patch that holds a point, in full-resolution pixels. */
    public Activation activation(ImageData<BufferedImage> data, double x, double y) {
        var request = new HashMap<String, Object>(Map.of("x", x, "y", y));
        PatchResult.of(data).ifPresent(result -> request.put("stains", result.stains()));
        var answer = withPixels(nameOf(data), data.getServerBuilder(),
                pixels -> Json.read(Engine.bridge().activation(model, pixels, request, progress), Answer.class));
        try {
            var map = ImageIO.read(new ByteArrayInputStream(Base64.getDecoder().decode(answer.png())));
            return new Activation(new Rectangle(answer.x(), answer.y(), answer.width(), answer.height()), answer.probability(), map);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private PatchResult score(ProjectImageEntry<BufferedImage> entry, Progress listener) {
        var scored = run(images.nameOf(entry), images.read(entry, ImageData::getServerBuilder), listener);
        images.update(entry, data -> store(data, scored));
        return scored.result();
    }

    private Scored run(String slide, ServerBuilder<BufferedImage> builder, Progress listener) {
        var files = withPixels(slide, builder, pixels -> Engine.bridge().scorePatches(model, pixels, listener));
        return new Scored(Json.read(files.get("scores.json"), PatchResult.class), PatchTiles.parse(files.get("tiles.geojson"), slide));
    }

    private void store(ImageData<BufferedImage> data, Scored scored) {
        scored.result().store(data);
        PatchTiles.replace(data, scored.tiles());
        Steps.scorePatches(data, model);
    }

    private static <T> T withPixels(String slide, ServerBuilder<BufferedImage> builder, Function<ServerPixels, T> job) {
        var server = ServerPixels.open(slide, builder);
        try {
            return job.apply(new ServerPixels(slide, server, null));
        } finally {
            ServerPixels.close(server);
        }
    }

    private String nameOf(ImageData<BufferedImage> data) {
        if (data == null) {
            throw new CervipathException("error.image.none");
        }
        return images.entryOf(data).map(images::nameOf).orElseGet(() -> data.getServerMetadata().getName());
    }
}
