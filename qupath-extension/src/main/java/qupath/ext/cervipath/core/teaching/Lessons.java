package qupath.ext.cervipath.core.teaching;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.images.Features;
import qupath.ext.cervipath.core.images.OpenServers;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.results.Result;
import qupath.ext.cervipath.core.results.ResultObjects;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.review.Log;
import qupath.lib.projects.ProjectImageEntry;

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
                boolean hasResult = withReviews && folder.has(SlideFolder.RESULT) && SlideStatus.of(entry).error() == null;
                boolean hasReview = hasResult && Log.of(entry).exists();
                if (hasReview || !strokes.isEmpty()) {
                    var pixels = servers.pixelsOf(names.get(entry), images.builderOf(entry));
                    lessons.add(new Bridge.Annotated(pixels, strokes, known(entry, hasResult, hasReview)));
                }
            }
            return job.apply(lessons);
        }
    }

    private static JsonArray strokes(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        if (!entry.hasImageData() && !ProjectImages.hasLostData(entry) && images.shown(entry).isEmpty()) {
            return new JsonArray();
        }
        return images.read(entry, data -> Features.of(data.getHierarchy().getAnnotationObjects().stream()
                .filter(object -> object.getPathClass() != null && !ResultObjects.isMarked(object))
                .filter(object -> !Drawn.MARGINS.contains(object.getPathClass()))
                .toList()));
    }

    private static Map<String, Object> known(ProjectImageEntry<BufferedImage> entry, boolean hasResult, boolean hasReview) {
        var folder = SlideFolder.of(entry);
        var fields = new TreeMap<String, Object>(Map.of("patient", Cases.nameOf(entry), "scan", Scan.in(folder)));
        if (hasResult) {
            fields.put("findings", Json.read(folder.path().resolve(SlideFolder.RESULT), JsonObject.class).get("findings"));
        }
        if (hasReview) {
            fields.put("review", Log.of(entry).document());
            fields.put("assessed_share", folder.result().map(Result::assessedShare).orElse(0.0));
        }
        return fields;
    }
}
