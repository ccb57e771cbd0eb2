package qupath.ext.cervipath.core;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.WeakHashMap;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObject;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectImageEntry;

/** One slide's results, from the bridge or from a folder, checked and ready to be put on its image. */
public record Run(Map<String, byte[]> files, Result result, List<PathObject> objects) {

    /** On the root object, to say which run the image's objects are from. */
    private static final String STAMP = "Cervipath run";
    /** An image outside a project has no folder, so its run lasts while it is open. */
    private static final Map<ImageData<BufferedImage>, Run> UNSTORED = Collections.synchronizedMap(new WeakHashMap<>());

    static Run of(Map<String, byte[]> files, Object source) {
        if (!files.containsKey(SlideFolder.OBJECTS)) {
            throw new CervipathException("error.damaged", source, SlideFolder.OBJECTS);
        }
        return new Run(
                files,
                Json.read(files.get(SlideFolder.RESULT), Result.class),
                ResultObjects.parse(files.get(SlideFolder.OBJECTS), source));
    }

    void store(ProjectImages images, ImageData<BufferedImage> data) {
        var review = images.entryOf(data)
                .map(entry -> store(images.project(), entry))
                .orElse(Review.NONE);
        if (images.entryOf(data).isEmpty()) {
            UNSTORED.put(data, this);
        }
        draw(data, review);
    }

    /** The latest run of an image that is in no project. */
    public static Optional<Run> unstored(ImageData<BufferedImage> data) {
        return Optional.ofNullable(UNSTORED.get(data));
    }

    /** The entry's latest run, without its report. */
    public static Optional<Run> stored(ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        return folder.result()
                .map(result -> of(folder.files(List.of(SlideFolder.RESULT, SlideFolder.OBJECTS)), folder.path()));
    }

    public static void redraw(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        stored(entry).ifPresent(run -> {
            var review = SlideFolder.of(entry).review();
            if (!images.read(entry, data -> run.isDrawnOn(data) && run.differences(data, review).isEmpty())) {
                images.update(entry, data -> run.draw(data, review));
            }
        });
    }

    /** Its findings as the image has them, with a stand-in for each that was deleted, and then a selection's. */
    public List<Finding> findings(ImageData<BufferedImage> data) {
        var all = new ArrayList<>(data.getHierarchy().getAnnotationObjects());
        var shown = Finding.all(data).stream().filter(each -> !each.isOfSelection()).map(Finding::number).toList();
        Finding.among(objects, data).stream()
                .filter(each -> !shown.contains(each.number()))
                .forEach(each -> all.add(each.object()));
        return Finding.among(all, data);
    }

    /** The findings whose objects say something other than the review does. */
    List<Finding> differences(ImageData<BufferedImage> data, Review review) {
        return findings(data).stream()
                .filter(finding -> {
                    var mark = review.markOf(finding).orElse(null);
                    boolean isDeleted = mark != null && mark.action() == Review.Action.DELETED;
                    return objects.contains(finding.object()) ? !isDeleted : !finding.shows(mark);
                })
                .toList();
    }

    /** The GeoJSON geometry that a correction of the finding teaches, or null. */
    JsonElement teachable(Finding finding) {
        var features = Json.read(files.get(SlideFolder.OBJECTS), JsonObject.class).getAsJsonArray("features");
        // Findings come first, in order.
        return finding.isOfSelection() ? null : features.get(finding.number() - 1).getAsJsonObject().get("teachable");
    }

    boolean isDrawnOn(ImageData<BufferedImage> data) {
        return stamp().equals(data.getHierarchy().getRootObject().getMetadata().get(STAMP))
                && (objects.isEmpty() || ResultObjects.isAnyDrawn(data));
    }

    private void draw(ImageData<BufferedImage> data, Review review) {
        data.getHierarchy().getRootObject().getMetadata().put(STAMP, stamp());
        ResultObjects.showImage(data, objects, result, review);
    }

    /** With the style of drawing, so that objects that still have names are drawn again. */
    private String stamp() {
        return UUID.nameUUIDFromBytes(files.get(SlideFolder.OBJECTS)) + " unnamed";
    }

    private Review store(Project<BufferedImage> project, ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        Scan.renew(entry, result);
        var kept = new HashMap<>(files);
        kept.remove(SlideFolder.DRAWN);
        kept.remove(SlideFolder.CASE);
        if (!folder.review().equals(Review.NONE)) {
            kept.remove(SlideFolder.REVIEW);
        }
        folder.write(kept);
        SlideStatus.setError(entry, null);
        SlideStatus.publish(project, entry);
        return folder.review();
    }
}
