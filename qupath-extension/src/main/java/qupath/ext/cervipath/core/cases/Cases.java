package qupath.ext.cervipath.core.cases;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.awt.image.BufferedImage;
import java.net.URI;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.lib.projects.ProjectImageEntry;

/** The project's slides by case. The engine finds the cases, and each entry's metadata keeps its own. */
public final class Cases {

    static final String CASE = "Cervipath case";
    private static final String KEY = "Cervipath case key";
    private static final String PATTERN = "Cervipath case pattern";
    private static final String GROUPED = "Cervipath cases found for";

    private final ProjectImages images;

    public Cases(ProjectImages images) {
        this.images = images;
    }

    /** Empty for the usual keys, such as Case and Patient. */
    public String key() {
        return settings().getOrDefault(KEY, "");
    }

    public String pattern() {
        return settings().getOrDefault(PATTERN, "");
    }

    /** The metadata keys that the images have, apart from Cervipath's own. */
    public List<String> keys() {
        return named().stream().flatMap(each -> each.metadata().keySet().stream()).distinct().sorted().toList();
    }

    /** As {@code --case-key} and {@code --case-pattern}. Either is empty, or both. */
    public Cases groupBy(String key, String pattern, Progress progress) {
        var entries = images.entries();
        var named = named();
        var found = needsEngine(named, key, pattern)
                ? Engine.bridge().cases(named, key, pattern, progress)
                : new String[entries.size()];
        images.change(() -> {
            for (int index = 0; index < found.length; index++) {
                SlideStatus.set(entries.get(index), CASE, found[index]);
            }
            settings().putAll(Map.of(KEY, key, PATTERN, pattern, GROUPED, digest(named)));
        });
        return this;
    }

    /** False once an image has been added or renamed, or its metadata changed. */
    public boolean isCurrent() {
        var named = named();
        boolean hasNone = !needsEngine(named, key(), pattern()) && !settings().containsKey(GROUPED);
        return hasNone || digest(named).equals(settings().get(GROUPED));
    }

    /** With each image in its case. */
    public Cases grouped(Progress progress) {
        return isCurrent() ? this : groupBy(key(), pattern(), progress);
    }

    /** Grouped, and with the engine's answer for each case. It is asked only about those that have changed. */
    public Cases current(Progress progress) {
        images.entries().forEach(entry -> Copies.complete(images, entry));
        States.update(images, grouped(progress).list(), progress);
        return this;
    }

    /** Open cases first, and the worst of them first. No file is read. */
    public List<CaseStatus> list() {
        var grouped = new LinkedHashMap<Object, List<SlideStatus>>();
        for (var entry : images.entries()) {
            var name = nameOf(entry);
            grouped.computeIfAbsent(name.isEmpty() ? entry : name, key -> new ArrayList<>()).add(SlideStatus.of(entry));
        }
        return grouped.values().stream().map(Cases::asCase).sorted(CaseStatus.WORK_ORDER).toList();
    }

    public CaseStatus of(ProjectImageEntry<BufferedImage> entry) {
        var name = nameOf(entry);
        var members = images.entries().stream()
                .filter(each -> name.isEmpty() ? each == entry : name.equals(nameOf(each)));
        return asCase(members.map(SlideStatus::of).toList());
    }

    /** Empty for none. */
    public static String nameOf(ProjectImageEntry<BufferedImage> entry) {
        return entry.getMetadata().getOrDefault(CASE, "");
    }

    private static CaseStatus asCase(List<SlideStatus> slides) {
        var first = slides.getFirst().entry();
        var name = nameOf(first);
        var sorted = slides.stream().sorted(SlideStatus.WORST_FIRST).toList();
        return CaseStatus.of(name.isEmpty() ? first.getImageName() : name, !name.isEmpty(), sorted);
    }

    private static boolean needsEngine(List<Bridge.NamedImage> named, String key, String pattern) {
        boolean hasMetadata = named.stream().anyMatch(each -> !each.metadata().isEmpty());
        return !named.isEmpty() && (hasMetadata || !(key + pattern).isEmpty());
    }

    private List<Bridge.NamedImage> named() {
        var names = images.names();
        return names.keySet().stream()
                .map(entry -> {
                    var metadata = new TreeMap<>(entry.getMetadata());
                    metadata.entrySet().removeIf(each -> each.getKey().startsWith(SlideStatus.PREFIX) || each.getValue() == null);
                    var path = entry.getServerBuilder().getURIs().stream().findFirst().map(URI::getPath).orElse("");
                    return new Bridge.NamedImage(names.get(entry), path, metadata);
                })
                .toList();
    }

    private static String digest(List<Bridge.NamedImage> named) {
        return UUID.nameUUIDFromBytes(named.toString().getBytes(UTF_8)).toString();
    }

    private Map<String, String> settings() {
        return images.project().getMetadata();
    }
}
