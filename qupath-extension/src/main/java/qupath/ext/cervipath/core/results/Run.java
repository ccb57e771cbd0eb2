package qupath.ext.cervipath.core.results;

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
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.cases.Copies;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.review.Log;
import qupath.ext.cervipath.core.review.Mark;
import qupath.ext.cervipath.core.review.Marks;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObject;
import qupath.lib.projects.ProjectImageEntry;

/** One slide's results, from the bridge or from a folder, checked and ready to be put on its image. */
public record Run(Map<String, byte[]> files, Result result, List<PathObject> objects) {

    /** On the root object, to say which run the image's objects are from. */
    private static final String STAMP = "Cervipath run";
    /** An image outside a project has no folder, so its run lasts while it is open. */
    private static final Map<ImageData<BufferedImage>, Run> UNSTORED = Collections.synchronizedMap(new WeakHashMap<>());

    public static Run of(Map<String, byte[]> files, Object source) {
        if (!files.containsKey(SlideFolder.OBJECTS)) {
            throw new CervipathException("error.damaged", source, SlideFolder.OBJECTS);
        }
        return new Run(
                files,
                Json.read(files.get(SlideFolder.RESULT), Result.class),
                ResultObjects.parse(files.get(SlideFolder.OBJECTS), source));
    }

    public void store(ProjectImages images, ImageData<BufferedImage> data) {
        var entry = images.entryOf(data);
        if (entry.isEmpty()) {
            UNSTORED.put(data, this);
        }
        // QuPath would otherwise ask for it, and then ask to save it, at each opening.
        if (data.getImageType() == ImageData.ImageType.UNSET) {
            data.setImageType(ImageData.ImageType.BRIGHTFIELD_H_E);
        }
        boolean isRescanned = entry.filter(each -> Scan.in(SlideFolder.of(each)).isOfOtherFilesThan(Scan.sampleOf(each))).isPresent();
        draw(data, entry.map(each -> store(images, each)).orElse(Marks.NONE));
        if (isRescanned) {
            Drawn.setAside(data);
        }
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

    /** Draws the entry's latest run again, unless the image has it with the marks that are known. */
    public static void redraw(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        Copies.complete(images, entry);
        stored(entry).ifPresent(run -> {
            var marks = Marks.known(SlideFolder.of(entry));
            boolean isShown = images.read(
                    entry, data -> run.isDrawnOn(data) && marks.stream().allMatch(each -> run.differences(data, each).isEmpty()));
            if (!isShown) {
                images.update(entry, data -> run.draw(data, marks.orElse(Marks.NONE)));
            }
        });
    }

    /** Asks the engine for the marks unless they are known, and shows them before anything can take the objects for newer. */
    public static void showMarks(ProjectImages images, ProjectImageEntry<BufferedImage> entry, Progress progress) {
        var folder = SlideFolder.of(entry);
        Runnable keep = folder.has(SlideFolder.RESULT) && Marks.known(folder).isEmpty() ? Marks.ask(folder, progress) : () -> {};
        images.changeQuietly(() -> {
            keep.run();
            redraw(images, entry);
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
    public List<Finding> differences(ImageData<BufferedImage> data, Marks marks) {
        return findings(data).stream()
                .filter(finding -> !finding.isOfSelection())
                .filter(finding -> {
                    var mark = marks.of(finding).orElse(null);
                    boolean isDeleted = mark != null && mark.action() == Mark.Action.DELETED;
                    return objects.contains(finding.object()) ? !isDeleted : !finding.shows(mark);
                })
                .toList();
    }

    /** The GeoJSON geometry that a correction of the finding teaches, or null. */
    public JsonElement teachable(Finding finding) {
        var features = Json.read(files.get(SlideFolder.OBJECTS), JsonObject.class).getAsJsonArray("features");
        // Findings come first, in order.
        return finding.isOfSelection() ? null : features.get(finding.number() - 1).getAsJsonObject().get("teachable");
    }

    public boolean isDrawnOn(ImageData<BufferedImage> data) {
        return stamp().equals(data.getHierarchy().getRootObject().getMetadata().get(STAMP))
                && (objects.isEmpty() || ResultObjects.isAnyDrawn(data));
    }

    private void draw(ImageData<BufferedImage> data, Marks marks) {
        data.getHierarchy().getRootObject().getMetadata().put(STAMP, stamp());
        ResultObjects.showImage(data, objects, result, marks);
    }

    /** With the style of drawing, so that objects that still have names are drawn again. */
    private String stamp() {
        return UUID.nameUUIDFromBytes(files.get(SlideFolder.OBJECTS)) + " unnamed";
    }

    private Marks store(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        Copies.complete(images, entry);
        var folder = SlideFolder.of(entry);
        // A damaged review is refused here, before anything is written.
        new Log(folder).document();
        Scan.renew(entry, result);
        Marks.forget(folder);
        var kept = new HashMap<>(files);
        Stream.of(SlideFolder.DRAWN, SlideFolder.CASE, SlideFolder.REVIEW, SlideFolder.SCAN).forEach(kept::remove);
        folder.write(kept);
        SlideStatus.publish(images.project(), entry, result);
        if (Marks.known(folder).isEmpty()) {
            try {
                Marks.ask(folder, Progress.NONE).run();
            } catch (CervipathException noEngine) {
                // The pane asks again when the image is opened.
            }
        }
        return Marks.known(folder).orElse(Marks.NONE);
    }
}
