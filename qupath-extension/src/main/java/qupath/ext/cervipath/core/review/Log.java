package qupath.ext.cervipath.core.review;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.awt.image.BufferedImage;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.projects.ProjectImageEntry;

/** One slide's {@code review.json}. Events are only added here, and only the engine says what they come to. */
public record Log(SlideFolder folder) {
    private static final int FORMAT_VERSION = 3;
    private static final String VERSION = "format_version";
    private static final String EVENTS = "events";

    /** As the engine takes a log. The review is null for none. */
    public record Stored(JsonObject review, Scan scan) {}

    public static Log of(ProjectImageEntry<BufferedImage> entry) {
        return new Log(SlideFolder.of(entry));
    }

    /** The union of one slide's logs, of any format. */
    public static JsonObject merge(List<Stored> logs, Progress progress) {
        return Engine.bridge().review("merge", Map.of("reviews", logs), JsonObject.class, progress);
    }

    public boolean exists() {
        return folder.has(SlideFolder.REVIEW);
    }

    /** It grows with each event. */
    public long length() {
        return file().toFile().length();
    }

    public JsonObject document() {
        var document = exists() ? Json.read(file(), JsonObject.class) : new JsonObject();
        try {
            if (document.has(VERSION) && document.get(VERSION).getAsInt() > FORMAT_VERSION) {
                throw new CervipathException("error.review.format", file());
            }
            eventsIn(document);
        } catch (ClassCastException | IllegalStateException | UnsupportedOperationException | NumberFormatException error) {
            throw new CervipathException("error.damaged", file(), error.getMessage());
        }
        return document;
    }

    public Stored stored() {
        return new Stored(exists() ? document() : null, Scan.in(folder));
    }

    /** Those of the earlier formats are not among them. */
    public List<JsonObject> events() {
        return eventsIn(document());
    }

    /** The events whose field has this value. */
    public List<JsonObject> events(String field, String value) {
        return events().stream().filter(event -> new JsonPrimitive(value).equals(event.get(field))).toList();
    }

    /** The marks of every format, as they are stored. */
    List<JsonElement> marks() {
        var document = document();
        var marks = new ArrayList<JsonElement>(events("kind", "mark"));
        Stream.of("marks", "dismissed").filter(document::has).map(document::get).forEach(marks::add);
        return marks;
    }

    /** One that is there already is not added again. */
    public void append(JsonObject event) {
        synchronized (Log.class) {
            if (events("id", event.get("id").getAsString()).isEmpty()) {
                write(document(), List.of(event));
            }
        }
    }

    /** Stores a merge, with what has been appended since the log had that many events. */
    public void replace(JsonObject merged, int mergedEvents) {
        synchronized (Log.class) {
            write(merged, events().stream().skip(mergedEvents).toList());
        }
    }

    /** Decisions of the earlier formats know no pixel size, so they are told when it changes. */
    public void noteRescaling() {
        synchronized (Log.class) {
            var document = document();
            if (document.has("decisions")) {
                document.addProperty("rescanned", true);
                write(document, List.of());
            }
        }
    }

    private void write(JsonObject document, List<JsonObject> added) {
        var events = new JsonArray();
        Stream.concat(eventsIn(document).stream(), added.stream()).forEach(events::add);
        document.addProperty(VERSION, FORMAT_VERSION);
        document.add(EVENTS, events);
        Disk.write(file(), Json.write(document));
    }

    private static List<JsonObject> eventsIn(JsonObject document) {
        return document.has(EVENTS)
                ? document.getAsJsonArray(EVENTS).asList().stream().map(JsonElement::getAsJsonObject).toList()
                : List.of();
    }

    private Path file() {
        return folder.path().resolve(SlideFolder.REVIEW);
    }
}
