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
import org.locationtech.jts.algorithm.distance.DiscreteHausdorffDistance;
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

    private static final PathClass EARLIER_SCAN = PathClass.fromString("Earlier scan*", ColorTools.packRGB(150, 150, 150));

    /** As QuPath's summary counts the annotations with no class. */
    private static final String UNCLASSIFIED = "Unclassified";

    private Drawn() {}

    /** Every annotation of the user's own, with a class or without. */
    static List<PathObject> all(ImageData<BufferedImage> data) {
        return data.getHierarchy().getAnnotationObjects().stream()
                .filter(object -> !ResultObjects.isMarked(object))
                .toList();
    }

    /** What may bear on the report and, beside any of that, what could be HSIL. The engine decides what each is. */
    public static List<PathObject> on(ImageData<BufferedImage> data) {
        var all = all(data);
        return all.stream().noneMatch(Drawn::isForReport)
                ? List.of()
                : all.stream().filter(object -> isForReport(object) || couldBeHsil(object)).toList();
    }

    private static boolean isForReport(PathObject object) {
        return object.getPathClass() == null ? object.getROI().isLine() : mayBear(object.getClassification());
    }

    private static boolean couldBeHsil(PathObject object) {
        return object.getPathClass() == null || TissueClasses.of(object).equals(Optional.of(TissueClasses.named("HSIL")));
    }

    /** Keeps the margins and added lesions of an earlier scan from counting on this one. Each is named by its class. */
    public static void setAside(ImageData<BufferedImage> data) {
        var earlier = all(data).stream()
                .filter(object -> object.getPathClass() != null && object.getPathClass() != EARLIER_SCAN && isForReport(object))
                .toList();
        for (var object : earlier) {
            object.setName(object.getName() != null ? object.getClassification() + ": " + object.getName() : object.getClassification());
            object.setPathClass(EARLIER_SCAN);
        }
        data.getHierarchy().fireObjectClassificationsChangedEvent(Drawn.class, earlier);
    }

    /** Their classes, sorted. A closed image's are those in QuPath's summary of it. */
    public static List<String> classes(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        return images.shown(entry)
                .map(data -> all(data).stream().filter(Drawn::isForReport).map(PathObject::getClassification).filter(Objects::nonNull))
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

    /** Adds those of an imported result that the image lacks. */
    public static void adopt(SlideFolder folder, ImageData<BufferedImage> data) {
        data.getHierarchy().addObjects(lacking(folder, data));
    }

    /** Those in the folder that the image does not have, in that class and place. */
    public static List<PathObject> lacking(SlideFolder folder, ImageData<BufferedImage> data) {
        if (!folder.has(SlideFolder.DRAWN)) {
            return List.of();
        }
        var own = all(data);
        var file = folder.path().resolve(SlideFolder.DRAWN);
        try {
            return PathIO.readObjects(file).stream()
                    .filter(each -> own.stream().noneMatch(mine -> isSame(mine, each)))
                    .toList();
        } catch (IOException | RuntimeException error) {
            throw new CervipathException("error.damaged", file, error.getMessage());
        }
    }

    /** A file holds rounded coordinates. */
    private static boolean isSame(PathObject one, PathObject other) {
        return Objects.equals(one.getClassification(), other.getClassification())
                && DiscreteHausdorffDistance.distance(one.getROI().getGeometry(), other.getROI().getGeometry()) < 1;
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
