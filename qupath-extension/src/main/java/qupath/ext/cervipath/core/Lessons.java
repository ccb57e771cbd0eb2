package qupath.ext.cervipath.core;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.common.ColorTools;
import qupath.lib.io.GsonTools;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.classes.PathClass;
import qupath.lib.projects.ProjectImageEntry;
import qupath.lib.roi.interfaces.ROI;

/** What the project's images can teach: their strokes, and their reviews. */
final class Lessons {

    private Lessons() {}

    /** Runs a job on the wanted images that have anything to teach. */
    static <T> T with(
            ProjectImages images,
            Predicate<ProjectImageEntry<BufferedImage>> isWanted,
            boolean withReviews,
            Progress progress,
            Function<List<Bridge.Annotated>, T> job) {
        var names = images.names();
        var entries = names.keySet().stream().filter(isWanted).toList();
        try (var servers = new OpenServers()) {
            var lessons = new ArrayList<Bridge.Annotated>();
            for (int index = 0; index < entries.size(); index++) {
                progress.stopIfCancelled();
                progress.update(Text.of("progress.annotations"), (double) index / entries.size());
                var entry = entries.get(index);
                var strokes = strokes(images, entry);
                var folder = SlideFolder.of(entry);
                if (withReviews && folder.has(SlideFolder.REVIEW)) {
                    Scan.check(images, entry);
                }
                var review = withReviews && folder.has(SlideFolder.RESULT) && teaches(folder.review())
                                && SlideStatus.of(entry).error() == null
                        ? Json.read(Json.write(folder.review()), JsonElement.class)
                        : null;
                if (review != null || !strokes.isEmpty()) {
                    var share = review == null ? null : folder.result().map(Result::assessedShare).orElse(0.0);
                    var pixels = servers.pixelsOf(names.get(entry), images.builderOf(entry));
                    lessons.add(new Bridge.Annotated(pixels, strokes, Cases.nameOf(entry), review, share));
                }
            }
            return job.apply(lessons);
        }
    }

    /** Sorted, since a hierarchy has no order, and the same annotations should give the same model. */
    static JsonArray features(Collection<PathObject> annotations) {
        var features = new JsonArray();
        annotations.stream()
                .sorted(Comparator.comparing((PathObject object) -> object.getROI().getBoundsX())
                        .thenComparing(object -> object.getROI().getBoundsY()))
                .forEach(object -> features.add(feature(object)));
        return features;
    }

    private static boolean teaches(Review review) {
        return review.latest().isPresent() || review.marks().stream().anyMatch(mark -> mark.className() != null);
    }

    private static JsonArray strokes(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        if (!entry.hasImageData() && !ProjectImages.hasLostData(entry) && images.shown(entry).isEmpty()) {
            return new JsonArray();
        }
        return images.read(entry, data -> features(data.getHierarchy().getAnnotationObjects().stream()
                .filter(object -> object.getPathClass() != null && !ResultObjects.isMarked(object))
                .filter(object -> !Drawn.MARGINS.contains(object.getPathClass()))
                .toList()));
    }

    private static JsonObject classification(PathClass pathClass) {
        var classification = new JsonObject();
        classification.addProperty("name", pathClass.toString());
        int rgb = Objects.requireNonNullElse(pathClass.getColor(), 0);
        var color = new JsonArray();
        Stream.of(ColorTools.red(rgb), ColorTools.green(rgb), ColorTools.blue(rgb)).forEach(color::add);
        classification.add("color", color);
        return classification;
    }

    private static JsonObject feature(PathObject annotation) {
        var properties = new JsonObject();
        if (annotation.getPathClass() != null) {
            properties.add("classification", classification(annotation.getPathClass()));
        }
        var feature = new JsonObject();
        feature.addProperty("type", "Feature");
        feature.add("properties", properties);
        // Through text, since QuPath cannot write a shape as a tree.
        feature.add("geometry", JsonParser.parseString(GsonTools.getInstance().toJson(annotation.getROI(), ROI.class)));
        return feature;
    }
}
