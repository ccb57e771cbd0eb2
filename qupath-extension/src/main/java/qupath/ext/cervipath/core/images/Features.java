package qupath.ext.cervipath.core.images;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.util.Collection;
import java.util.Comparator;
import java.util.Objects;
import java.util.stream.Stream;
import qupath.lib.common.ColorTools;
import qupath.lib.io.GsonTools;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.classes.PathClass;
import qupath.lib.roi.interfaces.ROI;

/** Annotations as the GeoJSON features that the engine takes. */
public final class Features {
    private Features() {}

    /** Sorted, since a hierarchy has no order, and the same annotations should give the same model. */
    public static JsonArray of(Collection<PathObject> annotations) {
        var features = new JsonArray();
        annotations.stream()
                .sorted(Comparator.comparing((PathObject object) -> object.getROI().getBoundsX())
                        .thenComparing(object -> object.getROI().getBoundsY()))
                .forEach(object -> features.add(feature(object)));
        return features;
    }

    private static JsonObject classification(PathClass pathClass) {
        var classification = new JsonObject();
        classification.addProperty("name", pathClass.toString());
        int rgb = Objects.requireNonNullElse(pathClass.getColor(), 0);
        var color = new JsonArray();
        Stream.of(ColorTools.red(rgb), ColorTools.green(rgb), ColorTools.blue(rgb)).forEach(color::add);
        classification.add("color", color);
        return classification;
    }

    private static JsonObject feature(PathObject annotation) {
        var properties = new JsonObject();
        if (annotation.getPathClass() != null) {
            properties.add("classification", classification(annotation.getPathClass()));
        }
        var feature = new JsonObject();
        feature.addProperty("type", "Feature");
        feature.add("properties", properties);
        // Through text, since QuPath cannot write a shape as a tree.
        feature.add("geometry", JsonParser.parseString(GsonTools.getInstance().toJson(annotation.getROI(), ROI.class)));
        return feature;
    }
}
