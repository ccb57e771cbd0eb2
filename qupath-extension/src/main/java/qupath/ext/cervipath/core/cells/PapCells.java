package qupath.ext.cervipath.core.cells;

import java.awt.image.BufferedImage;
import java.util.Comparator;
import java.util.List;
import qupath.ext.cervipath.core.results.ResultObjects;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObject;

/** The detector's cells on an image. One that the user has given a class of their own is theirs. */
public final class PapCells {

    private static final String CLASS_SUFFIX = " cell";

    private PapCells() {}

    public static List<PathObject> all(ImageData<BufferedImage> data) {
        return data.getHierarchy().getDetectionObjects().stream()
                .filter(PapCells::isOwn)
                .toList();
    }

    /** The abnormal ones, most suspicious first. */
    public static List<PathObject> abnormal(ImageData<BufferedImage> data) {
        return all(data).stream()
                .filter(cell -> !kind(cell).equals("Negative"))
                .sorted(Comparator.comparingDouble(PapCells::score).reversed())
                .toList();
    }

    /** A cell that the user has corrected is not found a second time. */
    static List<PathObject> apartFromUsers(List<PathObject> found, ImageData<BufferedImage> data) {
        var theirs = data.getHierarchy().getDetectionObjects().stream()
                .filter(cell -> !isOwn(cell) && !Double.isNaN(score(cell)))
                .map(PathObject::getROI)
                .toList();
        return found.stream()
                .filter(cell -> theirs.stream().noneMatch(own -> Math.hypot(
                                own.getCentroidX() - cell.getROI().getCentroidX(),
                                own.getCentroidY() - cell.getROI().getCentroidY())
                        < own.getBoundsWidth() / 4))
                .toList();
    }

    /** Such as "Positive" or "HSIL". */
    public static String kind(PathObject cell) {
        var name = cell.getPathClass().getName();
        return name.substring(0, name.length() - CLASS_SUFFIX.length());
    }

    public static double score(PathObject cell) {
        return cell.getMeasurementList().get("Cell score");
    }

    private static boolean isOwn(PathObject object) {
        var name = String.valueOf(object.getPathClass());
        return name.startsWith(ResultObjects.CLASS_PREFIX) && name.endsWith(CLASS_SUFFIX);
    }
}
