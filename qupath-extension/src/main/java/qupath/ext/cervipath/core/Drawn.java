package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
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

    private Drawn() {}

    /** Every annotation of the user's own, with a class or without. */
    static List<PathObject> all(ImageData<BufferedImage> data) {
        return data.getHierarchy().getAnnotationObjects().stream()
                .filter(object -> !ResultObjects.isMarked(object))
                .toList();
    }

    /** The engine decides what each one is. */
    public static List<PathObject> on(ImageData<BufferedImage> data) {
        return all(data).stream().filter(object -> mentionsAny(object.getClassification())).toList();
    }

    /** As GeoJSON. A closed image is read only if QuPath's summary of it lists such a class. */
    static Optional<byte[]> of(ProjectImages images, ProjectImageEntry<BufferedImage> entry) {
        if (images.shown(entry).isEmpty() && !mentionsAny(ProjectImages.summary(entry))) {
            return Optional.empty();
        }
        var features = images.read(entry, data -> Lessons.features(on(data)));
        return features.isEmpty() ? Optional.empty() : Optional.of(Json.write(features));
    }

    /** Those of an imported result, unless the image has its own. */
    static void adopt(SlideFolder folder, ImageData<BufferedImage> data) {
        if (folder.has(SlideFolder.DRAWN) && on(data).isEmpty()) {
            var file = folder.path().resolve(SlideFolder.DRAWN);
            try {
                data.getHierarchy().addObjects(PathIO.readObjects(file));
            } catch (IOException | RuntimeException error) {
                throw new CervipathException("error.damaged", file, error.getMessage());
            }
        }
    }

    private static boolean mentionsAny(String text) {
        var lower = String.valueOf(text).toLowerCase(Locale.ROOT);
        return lower.contains("margin") || lower.contains("missed");
    }
}
