package qupath.ext.cervipath.core;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import java.awt.image.BufferedImage;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.projects.ProjectImageEntry;

/** The project's results and reviews, as the folder that {@code cervipath grade} writes. */
public final class Exporter {

    private static final int LARGEST_TABLE_MB = 50;

    private final ProjectImages images;
    private final Progress progress;

    public Exporter(ProjectImages images, Progress progress) {
        this.images = images;
        this.progress = progress;
    }

    /** The chosen folder if it is empty or holds results, and else one inside it, so that nothing is strewn there. */
    public static Path folderIn(Path chosen) {
        var children = Disk.list(chosen);
        boolean holdsResults = children.stream()
                .map(SlideFolder::new)
                .anyMatch(folder -> folder.has(SlideFolder.RESULT) || folder.has(SlideFolder.FAILURE));
        return children.isEmpty() || holdsResults ? chosen : chosen.resolve("cervipath-results");
    }

    /** Every image gets a row, graded or not. Returns the page that lists them. */
    public Path export(Path out) {
        writeSlides(out);
        return writeSummary(out);
    }

    /** Exports too, since the evaluation links to the slides' reports. Returns its page. */
    public Path evaluate(Path table, Path out) {
        if (table.toFile().length() > LARGEST_TABLE_MB * 1_000_000L) {
            throw new CervipathException("error.table.size", table, LARGEST_TABLE_MB);
        }
        var diagnoses = Disk.read(table);
        var files = gather(writeSlides(out), List.of(SlideFolder.RESULT, SlideFolder.FAILURE, SlideFolder.REPORT));
        writeSummary(out);
        files.put(table.getFileName().toString(), diagnoses);
        Engine.bridge().evaluation(files, progress).forEach((name, content) -> Disk.write(out.resolve(name), content));
        return out.resolve("evaluation.html");
    }

    /** The slide's report in the project, brought up to date with its review. */
    public Path report(ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        if (!folder.has(SlideFolder.REPORT)) {
            throw new CervipathException("error.review.ungraded", entry.getImageName());
        }
        Scan.check(images, entry);
        var report = folder.path().resolve(SlideFolder.REPORT);
        if (folder.has(SlideFolder.REVIEW)) {
            Disk.write(report, byFileName(folderOf(entry, folder.files())).get(SlideFolder.REPORT));
        }
        return report;
    }

    private List<Path> writeSlides(Path out) {
        var entries = images.entries();
        var folders = new ArrayList<Path>();
        for (var entry : entries) {
            progress.stopIfCancelled();
            progress.update(Text.of("progress.export"), (double) folders.size() / entries.size());
            Scan.check(images, entry);
            var files = folderOf(entry, SlideFolder.of(entry).files());
            var folder = new SlideFolder(out.resolve(files.keySet().iterator().next()).getParent());
            folders.add(folder.path());
            if (Receipt.in(folder).filter(receipt -> receipt.isOfNamesake(entry)).isPresent()) {
                throw new CervipathException("error.export.namesake", out, entry.getImageName());
            }
            if (SlideFolder.of(entry).result().filter(folder::isByOtherMethod).isPresent()) {
                throw new CervipathException("error.export.method", out, entry.getImageName());
            }
            // An image that the project has not graded must not erase a grade from the command line.
            if (SlideFolder.of(entry).has(SlideFolder.RESULT) || !folder.has(SlideFolder.RECEIPT)) {
                folder.write(byFileName(files));
            }
        }
        return folders;
    }

    /** Of every slide in the folder, as on the command line. */
    private Path writeSummary(Path out) {
        var names = List.of(SlideFolder.RESULT, SlideFolder.FAILURE, SlideFolder.REVIEW, SlideFolder.RECEIPT);
        var records = gather(Disk.list(out), names);
        Engine.bridge().summary(records, progress).forEach((name, content) -> Disk.write(out.resolve(name), content));
        return out.resolve("index.html");
    }

    private static Map<String, byte[]> gather(List<Path> folders, List<String> names) {
        var files = new HashMap<String, byte[]>();
        for (var folder : folders) {
            new SlideFolder(folder)
                    .files(names)
                    .forEach((name, content) -> files.put(folder.getFileName() + "/" + name, content));
        }
        return files;
    }

    private Map<String, byte[]> folderOf(ProjectImageEntry<BufferedImage> entry, Map<String, byte[]> files) {
        var name = images.nameOf(entry);
        var error = SlideStatus.of(entry).error();
        if (files.containsKey(SlideFolder.RESULT)) {
            // The image may have been renamed since it was graded.
            var record = Json.read(SlideFolder.of(entry).path().resolve(SlideFolder.RESULT), JsonObject.class);
            record.addProperty("slide", name);
            files.put(SlideFolder.RESULT, record.toString().getBytes(UTF_8));
        } else if (error == null) {
            error = Text.of("error.review.ungraded", name);
        }
        return Engine.bridge().slideFolder(name, error, files, progress);
    }

    private static Map<String, byte[]> byFileName(Map<String, byte[]> files) {
        return files.keySet().stream()
                .collect(Collectors.toMap(name -> name.substring(name.indexOf('/') + 1), files::get));
    }
}
