package qupath.ext.cervipath.core.images;

import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.core.results.Grade;
import qupath.ext.cervipath.core.results.ResultObjects;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.common.ColorTools;
import qupath.lib.images.ImageData;
import qupath.lib.io.PathIO;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.classes.PathClass;
import qupath.lib.projects.ProjectImageEntry;

/** What the pathologist draws for the report: margins, and lesions that the model missed. */
public final class Drawn {

    public static final PathClass MISSED_HSIL = PathClass.fromString("Missed HSIL", Grade.HSIL.color());
    public static final List<PathClass> MARGINS = List.of(
            PathClass.fromString("Ectocervical margin", ColorTools.packRGB(0, 166, 81)),
            PathClass.fromString("Endocervical margin", ColorTools.packRGB(0, 90, 220)),
            PathClass.fromString("Deep margin", ColorTools.packRGB(30, 30, 30)));

    /** As QuPath's summary counts the annotations with no class. */
    private static final String UNCLASSIFIED = "Unclassified";

    private Drawn() {}

    /** Every annotation of the user's own, with a class or without. */
    static List<PathObject> all(ImageData<BufferedImage> data) {
        return data.getHierarchy().getAnnotationObjects().stream()
                .filter(object -> !ResultObjects.isMarked(object))
                .toList();
    }

    /** All but the training strokes and the areas with no class. The engine decides what each one is. */
    public static List<PathObject> on(ImageData<BufferedImage> data) {
        return all(data).stream()
                .filter(object -> object.getPathClass() == null ? object.getROI().isLine() : mayBear(object.getClassification()))
                .toList();
    }

    /** Their classes, sorted. A closed image's are those in QuPath's summary of it. */
    public static List<String> classes(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        return images.shown(entry)
                .map(data -> on(data).stream().map(PathObject::getClassification).filter(Objects::nonNull))
                .orElseGet(() -> savedClasses(entry).filter(name -> !name.equals(UNCLASSIFIED)))
                .distinct()
                .sorted()
                .toList();
    }

    /** As GeoJSON. A closed image is read only if QuPath's summary of it lists such a class. */
    public static Optional<byte[]> of(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        if (images.shown(entry).isEmpty() && savedClasses(entry).findAny().isEmpty()) {
            return Optional.empty();
        }
        var features = images.read(entry, data -> Features.of(on(data)));
        return features.isEmpty() ? Optional.empty() : Optional.of(Json.write(features));
    }

    /** Those of an imported result, apart from the classes that the image has already. */
    public static void adopt(SlideFolder folder, ImageData<BufferedImage> data) {
        if (folder.has(SlideFolder.DRAWN) ) {
            var own = on(data).stream().map(PathObject::getPathClass).toList();
            var file = folder.path().resolve(SlideFolder.DRAWN);
            try {
                var lacking = PathIO.readObjects(file).stream().filter(each -> !own.contains(each.getPathClass()));
                data.getHierarchy().addObjects(lacking.toList());
            } catch (IOException | RuntimeException error) {
                throw new CervipathException("error.damaged", file, error.getMessage());
            }
        }
    }

    private static Stream<String> savedClasses(ProjectImageEntry<BufferedImage> entry) {
        try {
            var summary = JsonParser.parseString(ProjectImages.summary(entry)).getAsJsonObject();
            return Stream.ofNullable(summary.getAsJsonObject("hierarchy"))
                    .flatMap(hierarchy -> Stream.ofNullable(hierarchy.getAsJsonObject("annotationClassificationCounts")))
                    .flatMap(counts -> counts.keySet().stream())
                    .filter(Drawn::mayBear);
        } catch (JsonParseException | IllegalStateException neverSaved) {
            return Stream.empty();
        }
    }

    private static boolean mayBear(String className) {
        return !className.startsWith(ResultObjects.CLASS_PREFIX)
                && (!TissueClasses.isTissue(className) || className.toLowerCase(Locale.ROOT).contains("missed"));
    }
}
