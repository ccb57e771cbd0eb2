package qupath.ext.cervipath.core.review;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.cases.CaseDetail;
import qupath.ext.cervipath.core.cases.CaseFolders;
import qupath.ext.cervipath.core.results.Finding;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;

/** The mark on each of a result's findings, by its number: the engine's answer, and what was marked since. */
public record Marks(Map<Integer, Mark> byNumber) {
    public static final Marks NONE = new Marks(Map.of());

    private static final String FILE = "marks.json";

    private record Cached(String basis, Map<Integer, Mark> marks) {}

    /** Empty until the engine has been asked. */
    public static Optional<Marks> known(SlideFolder folder) {
        if (new Log(folder).marks().isEmpty()) {
            return Optional.of(NONE);
        }
        var basis = basis(folder);
        try {
            var cached = Json.read(folder.path().resolve(FILE), Cached.class);
            return basis.equals(cached.basis) ? Optional.of(new Marks(cached.marks)) : Optional.empty();
        } catch (CervipathException absent) {
            return Optional.empty();
        }
    }

    /** Asks the engine. What it returns keeps the answer, unless the log or the result has changed by then. */
    public static Runnable ask(SlideFolder folder, Progress progress) {
        var basis = basis(folder);
        long version = folder.resultVersion();
        var marks = CaseDetail.ofSlide(folder.files(CaseFolders.RECORDS), progress).marks();
        return () -> {
            if (version == folder.resultVersion() && basis.equals(basis(folder))) {
                new Marks(marks).keep(folder);
            }
        };
    }

    public static void forget(SlideFolder folder) {
        Disk.delete(folder.path().resolve(FILE));
    }

    /** A selection's findings are in no result, so only their objects have their marks. */
    public Optional<Mark> of(Finding finding) {
        return finding.isOfSelection()
                ? Optional.of(finding.shownMark()).filter(mark -> finding.wasSeen() || mark.action() != Mark.Action.SEEN)
                : Optional.ofNullable(byNumber.get(finding.number()));
    }

    public Marks with(Finding finding, Mark mark) {
        var all = new TreeMap<>(byNumber);
        all.put(finding.number(), mark);
        return new Marks(all);
    }

    void keep(SlideFolder folder) {
        Disk.write(folder.path().resolve(FILE), Json.write(new Cached(basis(folder), byNumber)));
    }

    private static String basis(SlideFolder folder) {
        return Json.digest(List.of(new Log(folder).marks(), Scan.in(folder).fingerprint()));
    }
}
