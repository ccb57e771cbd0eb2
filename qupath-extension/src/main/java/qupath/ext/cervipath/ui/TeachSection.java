package qupath.ext.cervipath.ui;

import java.util.List;
import javafx.scene.control.ButtonBar;
import javafx.scene.control.ButtonType;
import javafx.scene.control.ComboBox;
import javafx.scene.control.Label;
import javafx.scene.control.TitledPane;
import qupath.ext.cervipath.Cervipath;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.teaching.Models;
import qupath.ext.cervipath.core.teaching.Teaching;

/** One press trains on all that has gathered, while the day's work goes on. */
final class TeachSection {

    private static final String NETWORK = Bridge.Method.NETWORK;

    final TitledPane node;

    private final Session session;
    private final ComboBox<String> recipe;
    private final Label gathered = Controls.wrapped("", "gathered");
    private final Label outcome = Controls.wrapped("", "outcome");

    TeachSection(Session session) {
        this.session = session;
        recipe = Controls.choice("teach.recipe", List.of(NETWORK, "texture", "paper"), name -> Text.of("teach.recipe." + name));
        recipe.valueProperty().bindBidirectional(session.recipe);
        var classes = Controls.choice("train.classes", List.of("8", "3"), count -> Text.of("train.classes", count));
        classes.valueProperty().bindBidirectional(session.classes);
        Controls.showWhen(classes, recipe.valueProperty().isNotEqualTo(NETWORK));
        var teach = Controls.wide(Controls.button("teach.start", () -> teach(false)));
        teach.disableProperty().bind(session.teaching.busy);
        Controls.showWhen(outcome, outcome.textProperty().isNotEmpty());
        node = Controls.section("teach", gathered, Controls.row(recipe, classes, teach), outcome);
        session.classifier.subscribe((old, chosen) -> {
            if (chosen != null && Models.isNetwork(chosen)) {
                recipe.setValue(NETWORK);
            }
        });
        session.onRefresh(this::refresh);
    }

    private void teach(boolean trustsDiagnoses) {
        var chosen = recipe.getValue();
        int classes = Integer.parseInt(session.classes.get());
        outcome.setText("");
        session.run(session.teaching, api -> {
            try {
                var teaching = api.teach(chosen, classes, null, trustsDiagnoses);
                session.teaching.afterwards(() -> conclude(api, teaching));
                return teaching.headline();
            } catch (CervipathException refusal) {
                var contradiction = Teaching.contradictionIn(refusal).orElseThrow(() -> refusal);
                session.teaching.afterwards(() -> offerToInsist(contradiction));
                return "";
            }
        });
    }

    private void offerToInsist(String contradiction) {
        outcome.setText(contradiction);
        var insist = new ButtonType(Text.of("teach.insist"), ButtonBar.ButtonData.OTHER);
        if (Controls.confirms(Text.of("teach.swapped"), Controls.wrapped(contradiction, "label"), insist)) {
            teach(true);
        }
    }

    private void conclude(Cervipath api, Teaching teaching) {
        outcome.setText(teaching.summary());
        var adopt = new ButtonType(Text.of("teach.adopt", teaching.name()), ButtonBar.ButtonData.OTHER);
        if (teaching.hasLearnt()
                && !teaching.isAdopted()
                && Controls.confirms(
                        Text.of("teach.question", teaching.name(), teaching.oldName()),
                        Controls.wrapped(teaching.summary(), "label"),
                        adopt)) {
            session.status.attempt(() -> api.models().choose(teaching.name()));
            session.teaching.say(Text.of("teach.adopted", teaching.name()), false);
        }
    }

    private void refresh() {
        var chosen = session.classifier.get();
        if (chosen == null) {
            gathered.setText(Text.of("teach.first"));
            return;
        }
        var since = session.api().models().dateOf(chosen);
        var entries = session.api().images().entries();
        gathered.setText(Text.counted("teach.gathered", entries.stream().filter(entry -> SlideStatus.hasLessonSince(entry, since)).count()));
    }
}
