package qupath.ext.cervipath.core.images;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.core.engine.Resources;
import qupath.ext.cervipath.core.results.ResultObjects;
import qupath.lib.common.ColorTools;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.classes.PathClass;

/** The eight classes that people annotate, from {@code models/classes.json}. */
public final class TissueClasses {

    private record Entry(String name, List<Integer> color, List<String> synonyms) {}

    private record Catalogue(List<Entry> classes) {}

    private static final List<PathClass> ALL = new ArrayList<>();
    private static final Map<PathClass, Integer> COLORS = new HashMap<>();
    private static final Map<String, PathClass> BY_NAME = new HashMap<>();

    static {
        for (var entry : Json.read(Resources.read("models/classes.json"), Catalogue.class)
                .classes()) {
            var tissue = pathClass(entry.name(), entry.color());
            ALL.add(tissue);
            COLORS.put(tissue, packed(entry.color()));
            BY_NAME.put(plain(entry.name()), tissue);
            entry.synonyms().forEach(synonym -> BY_NAME.put(plain(synonym), tissue));
        }
    }

    private TissueClasses() {}

    public static List<PathClass> all() {
        return List.copyOf(ALL);
    }

    /** As in the reports. QuPath's own Stroma is as green as glands. */
    public static int mapColor(PathClass tissue) {
        return COLORS.get(tissue);
    }

    /** The tissue that an annotation teaches, whatever the spelling of its class. */
    public static Optional<PathClass> of(PathObject annotation) {
        return Optional.ofNullable(annotation.getPathClass())
                .filter(pathClass -> !ResultObjects.isMarked(annotation))
                .map(pathClass -> BY_NAME.get(plain(pathClass.toString())));
    }

    static boolean isTissue(String name) {
        return BY_NAME.containsKey(plain(name));
    }

    public static PathClass named(String name) {
        return Optional.ofNullable(BY_NAME.get(plain(name)))
                .orElseThrow(() -> new CervipathException("error.tissue", name, ALL));
    }

    public static PathClass pathClass(String name, List<Integer> color) {
        return PathClass.fromString(name, packed(color));
    }

    private static int packed(List<Integer> color) {
        return ColorTools.packRGB(color.get(0), color.get(1), color.get(2));
    }

    private static String plain(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{N}]", "");
    }
}
