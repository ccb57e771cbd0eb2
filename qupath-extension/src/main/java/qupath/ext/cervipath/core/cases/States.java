package qupath.ext.cervipath.core.cases;

import com.google.gson.JsonObject;
import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.LoggerFactory;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.review.Automatic;
import qupath.ext.cervipath.core.review.Log;
import qupath.lib.projects.ProjectImageEntry;

/** Asks the engine where cases stand, and keeps its answers in the entries' metadata, so that listing needs no engine. */
public final class States {
    static final String BASIS = "Cervipath state of";
    private static final int CASES_AT_ONCE = 100;

    private record SlideBrief(String name, JsonObject review, Scan scan, Automatic automatic, List<String> drawnClasses) {}

    private record CaseBrief(String name, List<SlideBrief> slides) {}

    private record Asked(CaseStatus whole, String basis, CaseBrief brief) {}

    private States() {}

    /** Only those that have changed are asked about. */
    public static void update(ProjectImages images, List<CaseStatus> cases, Progress progress) {
        var names = images.names();
        var asked = new ArrayList<Asked>();
        for (var whole : cases) {
            if (whole.entries().stream().noneMatch(entry -> SlideFolder.of(entry).isUsed())) {
                continue;
            }
            var basis = basisOf(images, whole);
            if (whole.entries().stream().allMatch(entry -> basis.equals(entry.getMetadata().get(BASIS)))) {
                continue;
            }
            try {
                asked.add(new Asked(whole, basis, briefOf(images, names, whole)));
            } catch (CervipathException damaged) {
                var state = CaseState.unreadable(whole.name(), damaged.getMessage());
                keep(images, List.of(new Asked(whole, basis, null)), List.of(state));
            }
        }
        for (int start = 0; start < asked.size(); start += CASES_AT_ONCE) {
            var some = asked.subList(start, Math.min(start + CASES_AT_ONCE, asked.size()));
            var request = Map.of("cases", some.stream().map(Asked::brief).toList());
            keep(images, some, List.of(Engine.bridge().review("states", request, CaseState[].class, progress)));
        }
    }

    /** After work that stands without an answer. The pane does this by itself for the project that is open. */
    public static void settle(ProjectImages images, List<ProjectImageEntry<BufferedImage>> entries, Progress progress) {
        if (images.hasProject() && !images.isOpen()) {
            var wanted = Set.copyOf(entries);
            var cases = new Cases(images).list().stream().filter(each -> !Collections.disjoint(wanted, each.entries()));
            try {
                update(images, cases.toList(), progress);
            } catch (CervipathException noEngine) {
                LoggerFactory.getLogger(States.class).debug("The states stay as they were: {}", noEngine.getMessage());
            }
        }
    }

    /** The body that the engine takes for all the project's cases. */
    public static Map<String, Object> request(ProjectImages images, Progress progress) {
        var names = images.names();
        names.keySet().forEach(entry -> Scan.check(images, entry));
        var cases = new Cases(images).grouped(progress).list();
        return Map.of("cases", cases.stream().map(each -> briefOf(images, names, each)).toList());
    }

    /** It changes with anything that the answer depends on, and reads neither a log nor a result. */
    public static String basisOf(ProjectImages images, CaseStatus whole) {
        var slides = whole.entries().stream().map(entry -> {
            var folder = SlideFolder.of(entry);
            var status = SlideStatus.of(entry);
            return Arrays.asList(
                            entry.getID(),
                            entry.getOriginalImageName(),
                            Log.of(entry).length(),
                            folder.path().resolve(SlideFolder.SCAN).toFile().length(),
                            status.automatic(),
                            status.score(),
                            status.error(),
                            Drawn.classes(images, entry))
                    .toString();
        });
        return Json.digest(List.of(whole.name(), slides.sorted().toList()));
    }

    private static CaseBrief briefOf(ProjectImages images, Map<ProjectImageEntry<BufferedImage>, String> names, CaseStatus whole) {
        var slides = whole.entries().stream().map(entry -> {
            var log = Log.of(entry).stored();
            var name = names.getOrDefault(entry, entry.getOriginalImageName());
            return new SlideBrief(name, log.review(), log.scan(), Automatic.of(entry), Drawn.classes(images, entry));
        });
        return new CaseBrief(whole.name(), slides.toList());
    }

    /** A large project's list takes a while to write, so it is written only if an answer has changed. */
    private static void keep(ProjectImages images, List<Asked> asked, List<CaseState> states) {
        images.changeQuietly(() -> {
            boolean hasChanged = false;
            for (int index = 0; index < asked.size(); index++) {
                var entries = asked.get(index).whole.entries();
                for (int place = 0; place < entries.size(); place++) {
                    var entry = entries.get(place);
                    SlideStatus.set(entry, BASIS, asked.get(index).basis);
                    var before = new HashMap<>(entry.getMetadata());
                    states.get(index).publish(entry, place);
                    hasChanged |= !before.equals(new HashMap<>(entry.getMetadata()));
                }
            }
            if (hasChanged || !images.isOpen()) {
                images.change(() -> {});
            }
        });
    }
}
