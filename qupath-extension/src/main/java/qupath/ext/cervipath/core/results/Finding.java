package qupath.ext.cervipath.core.results;

import java.awt.image.BufferedImage;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import qupath.ext.cervipath.core.review.Mark;
import qupath.lib.common.ColorTools;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.PixelCalibration;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.classes.PathClass;

/** A view of one of the objects that outline a finding. */
public record Finding(PathObject object, PixelCalibration calibration) {

    private static final PathClass DISMISSED =
            PathClass.fromString(ResultObjects.CLASS_PREFIX + "Dismissed", ColorTools.packRGB(150, 150, 150));
    static final String GRADE = "grade";

    private static final String ACCEPTED = "accepted";
    private static final String SEEN = "seen";
    private static final int MOST_PLACES = 5;
    private static final int MOST_EXAMPLES = 2;
    private static final Set<String> UNREAD = Set.of(
            "unfamiliar stain", "wrong scale", "out of focus", "too dark", "too faint", "under ink", "folded",
            "stained but called glass");

    /** Worst first. */
    public static List<Finding> all(ImageData<BufferedImage> data) {
        return among(data.getHierarchy().getAnnotationObjects(), data);
    }

    static List<Finding> among(Collection<PathObject> objects, ImageData<BufferedImage> data) {
        return among(objects, data.getServerMetadata().getPixelCalibration());
    }

    static List<Finding> among(Collection<PathObject> objects, PixelCalibration calibration) {
        return objects.stream()
                .filter(object -> ResultObjects.isOwn(object) && ResultObjects.isOfKind(object, "finding"))
                .map(object -> new Finding(object, calibration))
                .sorted(Comparator.comparing(Finding::isOfSelection).thenComparing(Finding::number))
                .toList();
    }

    /** As in the report: the first few places, the unread tissue and examples of low-grade change. */
    public static List<Finding> leading(List<Finding> all) {
        var own = all.stream().filter(each -> !each.isOfSelection()).toList();
        var places = own.stream().filter(each -> each.grade() != Grade.LSIL && !each.isRepeat() && !each.isUnread());
        return Stream.of(
                        places.limit(MOST_PLACES),
                        own.stream().filter(Finding::isUnread),
                        own.stream().filter(each -> each.grade() == Grade.LSIL).limit(MOST_EXAMPLES),
                        all.stream().filter(Finding::isOfSelection))
                .flatMap(group -> group)
                .toList();
    }

    public Grade grade() {
        var stated = object.getPathClass() == null ? "" : object.getPathClass().getName();
        return Grade.find(object.getMetadata().getOrDefault(GRADE, stated)).orElse(Grade.REVIEW);
    }

    public int number() {
        return (int) measurement("Finding");
    }

    public String reason() {
        return object.getMetadata().getOrDefault("reason", "");
    }

    /** The reason in a pathologist's words. */
    public String label() {
        return object.getMetadata().getOrDefault("label", reason());
    }

    /** The reason as a sentence. */
    public String explanation() {
        return object.getMetadata().getOrDefault("explanation", "");
    }

    /** NaN where it could not be measured. */
    public double involvement() {
        return measurement("Involvement");
    }

    public double lengthUm() {
        return object.getMeasurementList().getOrDefault("Lesion length µm", 0);
    }

    /** The same place as an earlier finding, on another level. */
    public boolean isRepeat() {
        return "true".equals(object.getMetadata().get("repeat"));
    }

    private boolean isUnread() {
        return UNREAD.contains(reason());
    }

    public boolean isDismissed() {
        return object.getPathClass() == DISMISSED;
    }

    public boolean isOfSelection() {
        return ResultObjects.isOfSelection(object);
    }

    public double xUm() {
        return object.getROI().getCentroidX() * calibration.getPixelWidthMicrons();
    }

    public double yUm() {
        return object.getROI().getCentroidY() * calibration.getPixelHeightMicrons();
    }

    /** Undo and redrawing make new objects. */
    public boolean isSameAs(Finding other) {
        return number() == other.number() && isOfSelection() == other.isOfSelection();
    }

    public boolean wasSeen() {
        return object.getMetadata().containsKey(SEEN);
    }

    /** What the object itself says, since QuPath's own tools and its undo can change it. */
    public Mark shownMark() {
        var name = object.getClassification();
        if (isDismissed()) {
            return new Mark(Mark.Action.DISMISSED, null);
        }
        if (name != null && !name.startsWith(ResultObjects.CLASS_PREFIX)) {
            return new Mark(Mark.Action.RECLASSIFIED, name);
        }
        return new Mark(object.getMetadata().containsKey(ACCEPTED) ? Mark.Action.ACCEPTED : Mark.Action.SEEN, null);
    }

    /** The mark is null for none. */
    public void show(Mark mark) {
        object.getMetadata().compute(SEEN, (key, old) -> mark == null ? null : "true");
        var action = mark == null ? Mark.Action.SEEN : mark.action();
        var grade = grade();
        object.getMetadata().put(GRADE, grade.toString());
        object.getMetadata().compute(ACCEPTED, (key, old) -> action == Mark.Action.ACCEPTED ? "true" : null);
        object.setPathClass(
                switch (action) {
                    case DISMISSED, DELETED -> DISMISSED;
                    case RECLASSIFIED -> PathClass.fromString(mark.className());
                    default -> PathClass.fromString(ResultObjects.CLASS_PREFIX + grade, grade.color());
                });
    }

    boolean shows(Mark mark) {
        return shownMark().equals(mark == null ? new Mark(Mark.Action.SEEN, null) : mark);
    }

    private double measurement(String name) {
        return object.getMeasurementList().get(name);
    }
}
