package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.util.Comparator;
import java.util.List;
import qupath.lib.common.ColorTools;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.PixelCalibration;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.classes.PathClass;

/** A view of one of the objects that outline a finding. */
public record Finding(PathObject object, PixelCalibration calibration) {

    private static final PathClass DISMISSED =
            PathClass.fromString(ResultObjects.CLASS_PREFIX + "Dismissed", ColorTools.packRGB(150, 150, 150));
    private static final String GRADE = "grade";

    /** Worst first, with the dismissed ones last. */
    public static List<Finding> all(ImageData<BufferedImage> data) {
        var calibration = data.getServerMetadata().getPixelCalibration();
        return ResultObjects.ofKind(data, "finding").stream()
                .map(object -> new Finding(object, calibration))
                .sorted(Comparator.comparing(Finding::isDismissed)
                        .thenComparing(Finding::grade)
                        .thenComparing(Finding::number))
                .toList();
    }

    public Grade grade() {
        return Grade.find(object.getMetadata()
                        .getOrDefault(GRADE, object.getPathClass().getName()))
                .orElse(Grade.REVIEW);
    }

    public int number() {
        return (int) measurement("Finding");
    }

    public String reason() {
        return object.getMetadata().getOrDefault("reason", "");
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

    public boolean isDismissed() {
        return object.getPathClass() == DISMISSED;
    }

    public boolean isOfSelection() {
        return ResultObjects.isOfSelection(object);
    }

    double xUm() {
        return object.getROI().getCentroidX() * calibration.getPixelWidthMicrons();
    }

    double yUm() {
        return object.getROI().getCentroidY() * calibration.getPixelHeightMicrons();
    }

    void showAsDismissed(boolean dismissed) {
        var grade = grade();
        object.getMetadata().put(GRADE, grade.toString());
        object.setPathClass(
                dismissed ? DISMISSED : PathClass.fromString(ResultObjects.CLASS_PREFIX + grade, grade.color()));
    }

    private double measurement(String name) {
        return object.getMeasurementList().get(name);
    }
}
