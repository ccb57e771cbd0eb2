package qupath.ext.cervipath.core.review;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.Optional;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.projects.ProjectImageEntry;

/** A case's form, filled in but not signed. The reason is an amendment's. */
public record Draft(Form form, String reason) {
    private static final String FILE = "form.json";

    public static Optional<Draft> of(CaseStatus whole) {
        return Optional.of(fileOf(whole)).filter(Files::isRegularFile).map(file -> Json.read(file, Draft.class));
    }

    public void save(CaseStatus whole) {
        Disk.write(fileOf(whole), Json.write(this));
    }

    static void discard(CaseStatus whole) {
        whole.entries().forEach(entry -> Disk.delete(SlideFolder.of(entry).path().resolve(FILE)));
    }

    /** With the slide that joined the project first. */
    private static Path fileOf(CaseStatus whole) {
        var byAge = Comparator.comparing(String::length).thenComparing(Comparator.naturalOrder());
        var first = Collections.min(whole.entries(), Comparator.comparing(ProjectImageEntry::getID, byAge));
        return SlideFolder.of(first).path().resolve(FILE);
    }
}
