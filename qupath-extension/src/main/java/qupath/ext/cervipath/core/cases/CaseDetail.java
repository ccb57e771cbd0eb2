package qupath.ext.cervipath.core.cases;

import java.awt.image.BufferedImage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.images.Features;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.review.Form;
import qupath.ext.cervipath.core.review.Mark;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;

/** All that the engine says of one case. The text is marked as automatic while nothing is signed. */
public record CaseDetail(
        String text,
        SignOut signed,
        List<SignOut> history,
        List<Note> notes,
        List<String> worseThanSigned,
        Map<String, Slide> folders) {
    private static final String LONE = "slide";

    public record SignOut(String author, String time, Form form, String text) {}

    /** Private. */
    public record Note(String author, String time, String note) {}

    public record Slide(List<Margin> margins, Map<Integer, Mark> marks) {}

    /** The distance is null with no lesion. The gap has the two ends of it, in µm. */
    public record Margin(String margin, String status, Double distanceUm, List<List<Double>> gapUm) {}

    public static CaseDetail of(ProjectImages images, CaseStatus whole, Progress progress) {
        return ask(CaseFolders.of(images, whole.entries(), false), progress);
    }

    /** From one slide's files, seen alone. */
    public static Slide ofSlide(Map<String, byte[]> files, Progress progress) {
        var sent = new HashMap<String, byte[]>();
        files.forEach((name, content) -> sent.put(LONE + "/" + name, content));
        return ask(sent, progress).folders.get(LONE);
    }

    /** For an image that is in no project. */
    public static List<Margin> margins(Run run, ImageData<BufferedImage> data, Progress progress) {
        var files = Map.of(
                SlideFolder.RESULT, run.files().get(SlideFolder.RESULT),
                SlideFolder.OBJECTS, run.files().get(SlideFolder.OBJECTS),
                SlideFolder.DRAWN, Json.write(Features.of(Drawn.on(data))));
        return ofSlide(files, progress).margins;
    }

    public List<Margin> margins(ProjectImageEntry<BufferedImage> entry) {
        return folders.get(entry.getID()).margins;
    }

    private static CaseDetail ask(Map<String, byte[]> folders, Progress progress) {
        return Engine.bridge().reviewFolders("case", folders, CaseDetail.class, progress);
    }
}
