package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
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
        draw(data, review);
    }

    public static void redraw(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        if (folder.result().isPresent()) {
            var run = of(folder.files(List.of(SlideFolder.RESULT, SlideFolder.OBJECTS)), folder.path());
            var review = folder.review();
            if (!images.read(entry, data -> run.isDrawnOn(data, review))) {
                images.update(entry, data -> run.draw(data, review));
            }
        }
    }

    private void draw(ImageData<BufferedImage> data, Review review) {
        ResultObjects.showImage(data, objects, result, review);
        data.getHierarchy().getRootObject().getMetadata().put(STAMP, stamp());
    }

    private boolean isDrawnOn(ImageData<BufferedImage> data, Review review) {
        return stamp().equals(data.getHierarchy().getRootObject().getMetadata().get(STAMP))
                && Finding.all(data).stream().allMatch(finding -> finding.isDismissed() == review.dismisses(finding));
    }

    private String stamp() {
        return UUID.nameUUIDFromBytes(files.get(SlideFolder.OBJECTS)).toString();
    }

    private Review store(Project<BufferedImage> project, ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        Scan.renew(entry, result);
        var kept = new HashMap<>(files);
        if (!folder.review().equals(Review.NONE)) {
            kept.remove(SlideFolder.REVIEW);
        }
        folder.write(kept);
        SlideStatus.setError(entry, null);
        SlideStatus.publish(project, entry);
        return folder.review();
    }
}
