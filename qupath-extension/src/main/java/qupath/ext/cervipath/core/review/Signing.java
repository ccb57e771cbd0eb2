package qupath.ext.cervipath.core.review;

import com.google.gson.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.cases.CaseFolders;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.results.Scan;

/** One filling of the sign-out form. However often it is signed, it is recorded once. */
public final class Signing {
    public record Question(String kind, String slide, String text) {}

    /** The text is exactly what will stand above the signature. The offered lines may be confirmed. */
    public record Preview(String text, List<String> offered, List<Question> questions, boolean isAmendment) {}

    private record Request(
            String id, String author, String time, Form form, String reason, String shown, List<String> answered) {}

    private record Signed(String text, Map<String, JsonObject> events) {}

    private final String id = UUID.randomUUID().toString();
    private final ProjectImages images;
    private final CaseStatus whole;
    private final String author;
    private final Progress progress;

    Signing(ProjectImages images, CaseStatus whole, String author, Progress progress) {
        this.images = images;
        this.whole = whole;
        this.author = author;
        this.progress = progress;
    }

    public CaseStatus whole() {
        return whole;
    }

    public String author() {
        return author;
    }

    public Preview preview(Form form, String reason) {
        return send("preview", new Request(id, author, Act.now(), form, reason, null, List.of()), Preview.class);
    }

    /** Signs the text that was shown, passing its questions, and saves the case's open images. Returns the signed text. */
    public String sign(Form form, String reason, Preview shown) {
        var entries = whole.entries();
        var now = new Cases(images).grouped(progress).of(entries.getFirst()).entries();
        if (!Set.copyOf(now).equals(Set.copyOf(entries))) {
            throw new CervipathException("error.case.changed", whole.name());
        }
        var answered = shown.questions.stream().map(Question::text).toList();
        var signed = send("sign", new Request(id, author, Act.now(), form, reason, shown.text, answered), Signed.class);
        images.change(() -> {
            entries.forEach(images::saveIfShown);
            entries.forEach(entry -> Log.of(entry).append(signed.events.get(entry.getID())));
            Draft.discard(whole);
        });
        States.update(images, List.of(whole), progress);
        return signed.text;
    }

    private <T> T send(String route, Request request, Class<T> answer) {
        whole.entries().forEach(Scan::noted);
        var files = CaseFolders.of(images, whole.entries(), false);
        files.put("draft.json", Json.write(request));
        return Engine.bridge().reviewFolders(route, files, answer, progress);
    }
}
