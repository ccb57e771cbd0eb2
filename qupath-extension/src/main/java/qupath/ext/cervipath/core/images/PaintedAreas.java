package qupath.ext.cervipath.core.images;

import java.awt.image.BufferedImage;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.lib.images.ImageData;
import qupath.lib.objects.classes.PathClass;
import qupath.lib.projects.ProjectImageEntry;

/** How many square millimetres of each tissue are annotated. Saved images are read once, until they change. */
public final class PaintedAreas {

    private record Version(Path file, long modified, long size) {}

    private final Map<Version, Map<PathClass, Double>> saved = new ConcurrentHashMap<>();

    public static Map<PathClass, Double> in(ImageData<BufferedImage> data) {
        var calibration = data.getServerMetadata().getPixelCalibration();
        double pixelMm2 = calibration.hasPixelSizeMicrons()
                ? calibration.getPixelWidthMicrons() * calibration.getPixelHeightMicrons() / 1e6
                : 0;
        var areas = new HashMap<PathClass, Double>();
        for (var annotation : data.getHierarchy().getAnnotationObjects()) {
            TissueClasses.of(annotation)
                    .ifPresent(tissue -> areas.merge(tissue, annotation.getROI().getArea() * pixelMm2, Double::sum));
        }
        return areas;
    }

    public Map<PathClass, Double> in(ProjectImages images) {
        var total = new HashMap<PathClass, Double>();
        for (var entry : images.entries()) {
            images.shown(entry)
                    .map(PaintedAreas::in)
                    .orElseGet(() -> savedIn(images, entry))
                    .forEach((tissue, area) -> total.merge(tissue, area, Double::sum));
        }
        return total;
    }

    private Map<PathClass, Double> savedIn(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        var file = ProjectImages.dataFile(entry);
        return saved.computeIfAbsent(
                new Version(file, file.toFile().lastModified(), file.toFile().length()), version -> {
                    try {
                        return entry.hasImageData() ? images.read(entry, PaintedAreas::in) : Map.of();
                    } catch (CervipathException unreadable) {
                        // Training names such an image.
                        return Map.of();
                    }
                });
    }
}
