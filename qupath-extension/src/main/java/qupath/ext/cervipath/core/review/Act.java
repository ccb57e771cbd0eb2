package qupath.ext.cervipath.core.review;

import com.google.gson.JsonObject;
import java.awt.image.BufferedImage;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.core.results.Scan;
import qupath.lib.projects.ProjectImageEntry;

/** One thing that somebody does, from which each slide's event is made. */
record Act(String id, String author, String time) {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSXXX", Locale.ROOT);

    static Act by(String author) {
        return new Act(UUID.randomUUID().toString(), author, now());
    }

    static String now() {
        return OffsetDateTime.now().format(TIME);
    }

    JsonObject event(ProjectImageEntry<BufferedImage> entry, String kind, String scope, Map<String, ?> fields) {
        var event = Json.tree(fields);
        Json.tree(this).asMap().forEach(event::add);
        event.addProperty("kind", kind);
        event.addProperty("scope", scope);
        event.addProperty("image", Scan.noted(entry).fingerprint());
        event.addProperty("order", Log.of(entry).events().size());
        if (!Set.of("mark", "note").contains(kind)) {
            Optional.ofNullable(Automatic.of(entry)).ifPresent(seen -> event.add("automatic", Json.tree(seen)));
        }
        return event;
    }
}
