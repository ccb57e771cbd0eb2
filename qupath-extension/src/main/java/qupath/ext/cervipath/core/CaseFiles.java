package qupath.ext.cervipath.core;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import java.awt.image.BufferedImage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;

/** A case's folders as the engine has brought them up to date, with its measurements and its report. */
public record CaseFiles(Map<String, byte[]> files, Summary summary) {

    /** The distance is null with no HSIL. The gap has the two ends of it, in µm. */
    public record Margin(String margin, String status, Double distanceUm, List<List<Double>> gapUm) {}

    /** The maps go by the entries' IDs. */
    public record Summary(String report, String text, Map<String, String> folders, Map<String, List<Margin>> margins) {}

    private static final String LONE = "slide";
    private static final List<String> RECORDS = List.of(SlideFolder.RESULT, SlideFolder.REVIEW, SlideFolder.OBJECTS);

    /** Without pictures, which is quick, it has no reports. */
    public static CaseFiles of(
            ProjectImages images, List<ProjectImageEntry<BufferedImage>> entries, boolean withPictures, Progress progress) {
        var sent = new HashMap<String, byte[]>();
        for (var entry : entries) {
            Scan.check(images, entry);
            filesOf(images, entry, withPictures).forEach((name, content) -> sent.put(entry.getID() + "/" + name, content));
        }
        var files = Engine.bridge().caseFolders(sent, progress);
        return new CaseFiles(files, Json.read(files.get("case.json"), Summary.class));
    }

    /** For an image that is in no project. */
    public static List<Margin> margins(Run run, ImageData<BufferedImage> data, Progress progress) {
        var sent = Map.of(
                LONE + "/" + SlideFolder.RESULT, run.files().get(SlideFolder.RESULT),
                LONE + "/" + SlideFolder.OBJECTS, run.files().get(SlideFolder.OBJECTS),
                LONE + "/" + SlideFolder.DRAWN, Json.write(Lessons.features(Drawn.on(data))));
        return Json.read(Engine.bridge().caseFolders(sent, progress).get("case.json"), Summary.class).margins.get(LONE);
    }

    public List<Margin> margins(ProjectImageEntry<BufferedImage> entry) {
        return summary.margins.get(entry.getID());
    }

    String folderName(ProjectImageEntry<BufferedImage> entry) {
        return summary.folders.get(entry.getID());
    }

    Map<String, byte[]> slideFiles(ProjectImageEntry<BufferedImage> entry) {
        var start = folderName(entry) + "/";
        return files.keySet().stream()
                .filter(name -> name.startsWith(start))
                .collect(Collectors.toMap(name -> name.substring(start.length()), files::get));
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
                files.put(SlideFolder.RESULT, record.toString().getBytes(UTF_8));
                Drawn.of(images, entry).ifPresent(content -> files.put(SlideFolder.DRAWN, content));
            } else if (error == null) {
                error = Text.of("error.review.ungraded", name);
            }
        } catch (CervipathException unreadable) {
            error = unreadable.getMessage();
        }
        if (error != null) {
            files.put(SlideFolder.FAILURE, Json.write(Map.of("slide", name, "error", error)));
        }
        if (!Cases.nameOf(entry).isEmpty()) {
            files.put(SlideFolder.CASE, Cases.nameOf(entry).getBytes(UTF_8));
        }
        return files;
    }
}
