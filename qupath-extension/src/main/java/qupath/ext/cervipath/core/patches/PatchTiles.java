package qupath.ext.cervipath.core.patches;

import java.awt.image.BufferedImage;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import qupath.ext.cervipath.core.results.ResultObjects;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObject;
import qupath.lib.regions.ImageRegion;

/** The patch model's tiles on an image. Each has the colour of its probability. */
public final class PatchTiles {

    private static final String CLASS_PREFIX = ResultObjects.CLASS_PREFIX + "Patch ";
    private static final String RANK = "Rank";

    private PatchTiles() {}

    public static List<PathObject> all(ImageData<BufferedImage> data) {
        return own(data.getHierarchy().getTileObjects());
    }

    public static List<PathObject> within(ImageData<BufferedImage> data, ImageRegion region) {
        return own(data.getHierarchy().getAllDetectionsForRegion(region));
    }

    /** The most suspicious, worst first. */
    public static List<PathObject> top(ImageData<BufferedImage> data) {
        return all(data).stream().filter(tile -> rank(tile) > 0).sorted(Comparator.comparingInt(PatchTiles::rank)).toList();
    }

    /** From 1, or 0 for a tile that is not among the most suspicious. */
    public static int rank(PathObject tile) {
        return (int) tile.getMeasurementList().getOrDefault(RANK, 0);
    }

    /** NaN for a tile that was skipped. */
    public static double probability(PathObject tile) {
        return tile.getMeasurementList().get("Lesion probability");
    }

    private static List<PathObject> own(Collection<PathObject> tiles) {
        return tiles.stream().filter(tile -> String.valueOf(tile.getPathClass()).startsWith(CLASS_PREFIX)).toList();
    }
}
