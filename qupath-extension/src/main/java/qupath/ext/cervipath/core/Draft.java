package qupath.ext.cervipath.core;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.Map;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.lib.projects.ProjectImageEntry;

/** What has been entered for a case but not recorded. The diagnosis may be null. */
public record Draft(String diagnosis, Map<String, String> items, String comment) {

    public static final Draft EMPTY = new Draft(null, Map.of(), "");
    private static final String FILE = "draft.json";

    /** The saved one or, failing that, the worst diagnosis that stands. */
    public static Draft of(CaseStatus whole) {
        var file = fileOf(whole);
        if (Files.isRegularFile(file)) {
            return Json.read(file, Draft.class);
        }
        return whole.entries().stream()
                .flatMap(entry -> SlideFolder.of(entry).review().latest().stream())
                .min(Comparator.comparing(decision -> decision.term().rank()))
                .map(decision -> new Draft(decision.diagnosis(), decision.items(), decision.comment()))
                .orElse(EMPTY);
    }

    public void save(CaseStatus whole) {
        Disk.write(fileOf(whole), Json.write(this));
    }

    public static void discard(CaseStatus whole) {
        whole.entries().forEach(entry -> Disk.delete(SlideFolder.of(entry).path().resolve(FILE)));
    }

    /** With the slide that joined the project first. */
    private static Path fileOf(CaseStatus whole) {
        var byAge = Comparator.comparing(String::length).thenComparing(Comparator.naturalOrder());
        var first = Collections.min(whole.entries(), Comparator.comparing(ProjectImageEntry::getID, byAge));
        return SlideFolder.of(first).path().resolve(FILE);
    }
}
