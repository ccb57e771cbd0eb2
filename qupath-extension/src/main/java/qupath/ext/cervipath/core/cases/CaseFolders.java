package qupath.ext.cervipath.core.cases;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import java.awt.image.BufferedImage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.projects.ProjectImageEntry;

/** A case's slides as the engine takes them: a folder for each, named by its entry's ID. */
public final class CaseFolders {
    public static final List<String> RECORDS =
            List.of(SlideFolder.RESULT, SlideFolder.REVIEW, SlideFolder.SCAN, SlideFolder.OBJECTS);

    private CaseFolders() {}

    /** Only pages need the pictures. */
    public static Map<String, byte[]> of(
            ProjectImages images, List<ProjectImageEntry<BufferedImage>> entries, boolean withPictures) {
        var sent = new HashMap<String, byte[]>();
        for (var entry : entries) {
            Scan.check(images, entry);
            filesOf(images, entry, withPictures).forEach((name, content) -> sent.put(entry.getID() + "/" + name, content));
        }
        return sent;
    }

    private static Map<String, byte[]> filesOf(
            ProjectImages images, ProjectImageEntry<BufferedImage> entry, boolean withPictures) {
        var folder = SlideFolder.of(entry);
        var files = new HashMap<>(withPictures ? folder.files() : folder.files(RECORDS));
        var name = images.nameOf(entry);
        var error = SlideStatus.of(entry).error();
        try {
            if (files.containsKey(SlideFolder.RESULT)) {
                // The image may have been renamed since it was graded.
                var record = Json.read(folder.path().resolve(SlideFolder.RESULT), JsonObject.class);
                record.addProperty("slide", name);
                files.put(SlideFolder.RESULT, Json.write(record));
                Drawn.of(images, entry).ifPresent(content -> files.put(SlideFolder.DRAWN, content));
            } else if (error == null) {
                error = Text.of("error.review.ungraded", name);
            }
        } catch (CervipathException unreadable) {
            error = unreadable.getMessage();
        }
        if (error != null) {
            files.put(SlideFolder.FAILURE, Json.write(Map.of("slide", name, "error", error)));
        } else if (files.containsKey(SlideFolder.PICTURES)) {
            files.remove(SlideFolder.REPORT);
        }
        if (!Cases.nameOf(entry).isEmpty()) {
            files.put(SlideFolder.CASE, Cases.nameOf(entry).getBytes(UTF_8));
        }
        return files;
    }
}
