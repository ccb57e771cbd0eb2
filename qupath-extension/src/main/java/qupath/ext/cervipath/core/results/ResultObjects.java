package qupath.ext.cervipath.core.results;

import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.core.review.Mark;
import qupath.ext.cervipath.core.review.Marks;
import qupath.lib.images.ImageData;
import qupath.lib.io.PathIO;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.PathObjects;
import qupath.lib.objects.classes.PathClass;
import qupath.lib.regions.ImageRegion;

/** The objects that Cervipath draws on an image, as distinct from the user's. */
public final class ResultObjects {

    public static final String CLASS_PREFIX = "Cervipath: ";
    private static final String KIND = "cervipath";
    private static final String SCOPE = "scope";
    private static final String SELECTION = "selection";
    private static final String UNCERTAIN = "uncertain";
    private static final String TITLE = "title";

    private ResultObjects() {}

    /** Whatever its class is now. Nothing that Cervipath drew is ever trained on. */
    public static boolean isMarked(PathObject object) {
        return object.hasMetadata() && object.getMetadata().containsKey(KIND);
    }

    /** One that the user has given another class is theirs, except a finding, whose review records that. */
    public static boolean isOwn(PathObject object) {
        return isMarked(object)
                && (String.valueOf(object.getPathClass()).startsWith(CLASS_PREFIX)
                        || object.getMetadata().containsKey(TITLE) && isOfKind(object, "finding"));
    }

    public static boolean isSuggestion(PathObject object) {
        return isMarked(object) && isOfKind(object, UNCERTAIN);
    }

    static boolean isOfKind(PathObject object, String kind) {
        return kind.equals(object.getMetadata().get(KIND));
    }

    static boolean isAnyDrawn(ImageData<BufferedImage> data) {
        return own(data).findAny().isPresent();
    }

    /** Where the classifier wavers, least sure first. */
    public static List<PathObject> uncertain(ImageData<BufferedImage> data) {
        return ofKind(data, UNCERTAIN).stream()
                .sorted(Comparator.comparingDouble(
                        object -> object.getMeasurementList().get("Vote margin")))
                .toList();
    }

    /** Areas of low-grade change, which are no findings. */
    public static List<PathObject> lowGrade(ImageData<BufferedImage> data) {
        return ofKind(data, "low_grade");
    }

    /** The classes of the lines that are drawn, from the base up. */
    public static List<PathClass> lineClasses(ImageData<BufferedImage> data) {
        return Stream.of("base", "one_third", "two_thirds", "surface")
                .flatMap(kind -> ofKind(data, kind).stream().limit(1))
                .map(PathObject::getPathClass)
                .toList();
    }

    /** Such as "HSIL or Stroma?". */
    public static String question(PathObject uncertain) {
        return uncertain.getMetadata().get(TITLE);
    }

    static List<PathObject> ofKind(ImageData<BufferedImage> data, String kind) {
        return own(data).filter(object -> isOfKind(object, kind)).toList();
    }

    static boolean isOfSelection(PathObject object) {
        return SELECTION.equals(object.getMetadata().get(SCOPE));
    }

    static List<PathObject> parse(byte[] geoJson, Object source) {
        try {
            var objects = PathIO.readObjectsFromGeoJSON(new ByteArrayInputStream(geoJson));
            // The viewer draws every name, and these would bury the tissue.
            for (var object : objects) {
                object.getMetadata().put(TITLE, Objects.requireNonNullElse(object.getName(), ""));
                object.setName(null);
            }
            // Distances change with each mark, so the pane measures and draws them itself.
            return objects.stream()
                    .filter(object -> isOwn(object) && !isOfKind(object, "distance"))
                    .toList();
        } catch (IOException | RuntimeException error) {
            throw new CervipathException("error.damaged", source, error.getMessage());
        }
    }

    /** In place of all earlier results. */
    static void showImage(ImageData<BufferedImage> data, List<PathObject> objects, Result result, Marks marks) {
        var measurements = data.getHierarchy().getRootObject().getMeasurementList();
        measurements.put("Cervipath: Involvement", Objects.requireNonNullElse(result.measuredInvolvement(), Double.NaN));
        measurements.put("Cervipath: Score", Objects.requireNonNullElse(result.score(), Double.NaN));
        replace(data, own(data).toList(), objects, marks);
    }

    /** In place of the last selection's results only. The objects' positions are relative to the bounds. */
    public static void showSelection(ImageData<BufferedImage> data, List<PathObject> objects, ImageRegion bounds) {
        var moved = objects.stream().map(object -> {
            var copy = PathObjects.createAnnotationObject(
                    object.getROI().translate(bounds.getX(), bounds.getY()), object.getPathClass());
            copy.setLocked(true);
            copy.getMeasurementList().putAll(object.getMeasurementList());
            copy.getMetadata().putAll(object.getMetadata());
            copy.getMetadata().put(SCOPE, SELECTION);
            return copy;
        });
        replace(data, own(data).filter(ResultObjects::isOfSelection).toList(), moved.toList(), Marks.NONE);
    }

    private static void replace(
            ImageData<BufferedImage> data, List<PathObject> old, List<PathObject> objects, Marks marks) {
        var shown = new ArrayList<>(objects);
        for (var finding : Finding.among(objects, data)) {
            var mark = marks.of(finding).orElse(null);
            finding.show(mark);
            if (mark != null && mark.action() == Mark.Action.DELETED) {
                shown.remove(finding.object());
            }
        }
        var hierarchy = data.getHierarchy();
        hierarchy.getSelectionModel().deselectObjects(old);
        // One event, so that no undo stops between the old findings and the new.
        old.forEach(object -> hierarchy.removeObjectWithoutUpdate(object, true));
        shown.forEach(object -> hierarchy.addObject(object, false));
        hierarchy.fireHierarchyChangedEvent(ResultObjects.class);
    }

    private static Stream<PathObject> own(ImageData<BufferedImage> data) {
        return data.getHierarchy().getAnnotationObjects().stream().filter(ResultObjects::isOwn);
    }
}
